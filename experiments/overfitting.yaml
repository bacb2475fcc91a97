# @package _global_
defaults:
  - override /dataset: sine

description: Which degree of polynomial follows the signal, and not the noise?
figures: [fits, error_by_degree, weights]
default_figures: false

dataset:
  n: 15
  noise: 0.2
cv: loo
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      degree: range(0,10)
