# @package _global_
defaults:
  - override /dataset: linear

description: What do smaller batches gain in each epoch, and what do they cost in noise?
default_figures: false
figures: [trajectories, loss_by_update, loss_curves]

dataset:
  dimensions: 1
  noise: 2.0
lr: 0.05
epochs: 80
tol: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      solver: gd,minibatch,sgd
      batch_size: 32,8
