# @package _global_
defaults:
  - override /dataset: sine

description: Low degrees underfit a few noisy points, about 3 fits, and 9 overfits with huge weights.
figures: [fits, weights]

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
