# @package _global_
description: No method is best on all data. Five are tuned, and tested on the same splits.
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
