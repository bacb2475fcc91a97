# @package _global_
defaults:
  - override /dataset: waves

description: The error peaks where terms equal rows, and then falls again. Ridge removes the peak.
figures: [double_descent]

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
