# @package _global_
defaults:
  - override /dataset: sine

description: How much of the error is bias and how much is variance, as degree and λ change?
figures: [many_fits, bias_variance]
default_figures: false

dataset:
  n: 18
  noise: 0.4
test_size: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      degree: range(0,10)
      lam: 0,logspace(-6,2,9)
