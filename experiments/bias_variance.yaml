# @package _global_
defaults:
  - override /dataset: sine

description: Over many draws, capacity lowers bias and raises variance, and λ does the opposite.
figures: [bias_variance]

dataset:
  n: 25
test_size: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      degree: range(0,10)
      lam: 0,logspace(-6,2,9)
