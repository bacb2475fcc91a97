# @package _global_
defaults:
  - override /dataset: waves

description: What happens to the error as the terms come to outnumber the rows?
figures: [double_descent]
default_figures: false

dataset:
  n: 70
test_size: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      degree: range(1,11)
      lam: 0,1
      seed: range(0,10)
