# Gradient-boosted trees. Sweep a parameter as in boosting.max_depth=2,4.
_target_: sklearn.ensemble.HistGradientBoostingRegressor
