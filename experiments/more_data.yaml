# @package _global_
defaults:
  - override /dataset: sine

description: Degree 9 overfits 15 points and fits 100. More rows cure overfitting, but not underfitting.
figures: [fits, learning_curves]

test_size: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.n: 15,100
      degree: 1,3,9
