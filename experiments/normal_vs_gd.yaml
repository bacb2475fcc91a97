# @package _global_
defaults:
  - override /dataset: linear

description: As the features grow in number, which is cheaper, one exact solve or many steps?
default_figures: false
figures: [solver_cost]

dataset:
  n: 2000
cv: 3
checks: false  # they would take longer than the lesson

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.dimensions: 2,8,32,128,512
      solver: normal,gd
