# @package _global_
# Coordinate descent, for the lasso and the elastic net.
solver: cd
