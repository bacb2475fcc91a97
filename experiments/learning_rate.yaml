# @package _global_
defaults:
  - override /dataset: linear

description: Which learning rates crawl, which converge, and which diverge?
default_figures: false
figures: [parabola, loss_curves]

solver: gd
epochs: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      lr: 0.0001,0.001,0.01,0.1,0.5,1.0,2.5
