# @package _global_
defaults:
  - override /dataset: linear

description: At a constant rate SGD circles the minimum for ever. A decaying rate reaches it.
figures: [trajectories, loss_curves]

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
