# @package _global_
defaults:
  - override /dataset: linear

description: Does SGD reach the minimum at a constant rate, or must the rate decay?
default_figures: false
figures: [trajectories, excess_loss]

dataset:
  dimensions: 1
  noise: 2.0
solver: sgd
lr: 0.05
decay: 0.2
epochs: 60
tol: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      schedule: constant,inverse,exponential
