# @package _global_
defaults:
  - override /dataset: linear

description: The normal equation and descent reach the same error. Their times grow differently.
figures: [timing]

dataset:
  n: 2000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.dimensions: 2,8,32,128,512
      solver: normal,gd
