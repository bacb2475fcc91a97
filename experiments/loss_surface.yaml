# @package _global_
defaults:
  - override /dataset: houses

description: Each line is one point on the loss surface. How does descent find the lowest?
default_figures: false
figures: [loss_surface, descent, update_order]

dataset:
  n: 60
features: [area]
solver: gd
lr: 0.15
epochs: 200
