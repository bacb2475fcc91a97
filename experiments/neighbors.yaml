# @package _global_
defaults:
  - override /dataset: sine

description: Can averaging nearby rows rival a polynomial, and what do irrelevant features do to it?
figures: [fits, error_by_neighbors, error_by_bandwidth, rivals, irrelevant_features]
default_figures: false

dataset:
  n: 60
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      solver: knn,kernel,normal
      degree: range(0,10)
      neighbors: 1,2,3,5,8,12,18,25
      bandwidth: 0.01,0.03,0.06,0.1,0.2,0.5,1,2
