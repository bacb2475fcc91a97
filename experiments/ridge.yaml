# @package _global_
defaults:
  - override /dataset: sine

description: A penalty tames degree 9. Validation selects λ, the model is refitted, and the test set scores it.
figures: [fits, paths]

dataset:
  n: 20
degree: 9
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      lam: 0,logspace(-8,3,23)
