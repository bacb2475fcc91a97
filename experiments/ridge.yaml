# @package _global_
defaults:
  - override /dataset: sine

description: Can a penalty on the weights tame a polynomial of high degree?
figures: [fits, error_by_lam, paths]
default_figures: false

dataset:
  n: 15
  noise: 0.2
cv: loo
degree: 9
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      lam: 0,logspace(-8,3,23)
