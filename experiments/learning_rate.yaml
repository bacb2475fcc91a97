# @package _global_
defaults:
  - override /dataset: linear

description: A small rate crawls, a good one converges, and a large one diverges.
figures: [loss_curves]

solver: gd
epochs: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      lr: 0.0001,0.001,0.01,0.1,0.5,1.0,2.5
