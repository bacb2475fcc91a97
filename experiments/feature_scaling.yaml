# @package _global_
defaults:
  - override /dataset: houses

description: How many steps does descent save when the features share one scale?
default_figures: false
figures: [valley, steps_to_converge]

features: [area, age]
solver: gd
center: true  # so that the two trials differ only in their units
epochs: 100000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scaling: none,standard
