# @package _global_
defaults:
  - override /dataset: linear

description: Smaller batches take more, noisier steps in an epoch. Larger ones are smoother.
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
