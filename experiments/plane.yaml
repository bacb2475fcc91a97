# @package _global_
defaults:
  - override /dataset: houses

description: What does a line become when there are two features?
default_figures: false
figures: [plane]

dataset:
  n: 40
  noise: 60
features: [area, age]
