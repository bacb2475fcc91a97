# @package _global_
defaults:
  - override /dataset: houses

description: Do least loss, greatest likelihood and a right angle give the same fit, and what does it miss?
default_figures: false
figures: [three_views, projection, residuals]
