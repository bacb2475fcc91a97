# @package _global_
# Gradient descent on one row at a time.
solver: sgd
