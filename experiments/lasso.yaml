# @package _global_
defaults:
  - override /dataset: linear

description: Which terms do ridge, the lasso and the elastic net keep?
figures: [paths, penalty_balls, error_by_lam]
default_figures: false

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
