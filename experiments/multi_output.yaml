# @package _global_
defaults:
  - override /dataset: temperatures

description: The next five days' temperatures from the last seven. The error grows with the days ahead.
figures: [error_by_target]

lags: 7
horizon: 5
