# @package _global_
defaults:
  - override /dataset: houses

description: Unscaled features make a narrow valley, which descent takes far more steps to cross.
figures: [trajectories, steps_to_converge]

features: [bedrooms]
solver: gd

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scaling: none,standard
