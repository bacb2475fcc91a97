# @package _global_
defaults:
  - override /dataset: curve

description: What are a line's errors, and how much smaller are they than those of the mean?
default_figures: false
figures: [segments]

dataset:
  truth: 1+2*x
  n: 20
  noise: 0.3
