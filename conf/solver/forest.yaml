# A random forest. Sweep a parameter as in forest.min_samples_leaf=1,5.
_target_: sklearn.ensemble.RandomForestRegressor
