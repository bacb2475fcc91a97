# @package _global_
description: Is one method best on all the data sets, when each is tuned and then tested on the same splits?
default_figures: false
figures: [methods]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: sine,waves,houses,diabetes
      seed: range(0,3)

grids:
  - penalty: ridge,lasso
  - basis: spline
  - solver: knn
    neighbors: 3,10,30
  - solver: boosting
