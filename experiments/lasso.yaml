# @package _global_
defaults:
  - override /dataset: linear

description: Only 3 of 12 features matter. The lasso sets most other weights to 0, and ridge none.
figures: [paths, penalty_balls]

dataset:
  n: 60
  dimensions: 12
  informative: 3
  noise: 1.5
select: one_se

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      penalty: ridge,lasso,elastic_net
