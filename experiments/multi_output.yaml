# @package _global_
defaults:
  - override /dataset: temperatures

description: Does a forecast from past values beat the naive ones, and how does its error change further ahead?
default_figures: false
figures: [forecast, error_by_target]

lags: 7
horizon: 5
