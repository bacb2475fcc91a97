# @package _global_
defaults:
  - override /dataset: houses

description: One fit, three readings - least loss, greatest likelihood, residuals at right angles to the columns.
figures: [three_views, residuals]
