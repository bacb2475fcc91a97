# @package _global_
defaults:
  - override /dataset: sine

description: What do more rows cure, and can a penalty stand in for them?
figures: [fits_by_rows, learning_curves, penalty_or_rows]
default_figures: false

dataset:
  n: 200
test_size: 0
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      degree: 1,3,9
