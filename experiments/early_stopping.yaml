# @package _global_
defaults:
  - override /dataset: linear

description: Does the validation loss turn up as descent goes on, and does stopping there rival ridge?
default_figures: false
figures: [early_stopping]

dataset:
  n: 200
  dimensions: 80
  noise: 4.0
solver: gd
stop_size: 0.3
# Run every epoch, so that the figure shows what comes after the best one.
epochs: 1000
patience: 1000
tol: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      stop: gradient,validation
