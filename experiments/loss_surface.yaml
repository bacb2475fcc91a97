# @package _global_
defaults:
  - override /dataset: linear

description: Each line through the data is one point on the loss surface, and descent walks downhill.
figures: [loss_surface, descent]

dataset:
  n: 60
  dimensions: 1
solver: gd
lr: 0.15
epochs: 200
