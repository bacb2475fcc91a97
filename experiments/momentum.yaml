# @package _global_
defaults:
  - override /dataset: curve

description: Does momentum carry descent along a narrow valley faster, and can there be too much?
default_figures: false
figures: [trajectories, steps_to_converge]

dataset:
  truth: 5 - 2*x
  range: [1, 3]
  n: 100
solver: gd
scaling: none  # which leaves the valley narrow

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      momentum: 0,0.8,0.95
