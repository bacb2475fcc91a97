# @package _global_
defaults:
  - override /dataset: houses

description: Which readable model is the most accurate - the line, ridge, lasso, a polynomial or a spline?
figures: [effects, residuals]

missing: median
dates: calendar
max_terms: auto
cv: auto
refit: true

grids:
  - degree: 1
    target_transform: none,log
  - degree: 1,2,3
    penalty: ridge,lasso
    target_transform: none,log
  - basis: spline
    target_transform: none,log
