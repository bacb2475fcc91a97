# @package _global_
defaults:
  - override /dataset: houses

description: Which rows fit, validate and test in each fold, and how much do the folds' errors differ?
default_figures: false
figures: [folds]

dataset:
  n: 40

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: shuffle,blocks,time
