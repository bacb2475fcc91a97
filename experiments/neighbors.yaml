# @package _global_
defaults:
  - override /dataset: sine

description: Averaging nearby rows rivals a polynomial. k and the bandwidth play the part of λ.
figures: [fits]

dataset:
  n: 100
max_terms: 300

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      solver: normal,knn,kernel
      degree: range(0,10)
      neighbors: 1,2,3,5,8,12,20,40
      bandwidth: 0.01,0.03,0.06,0.1,0.2,0.5,1,2
