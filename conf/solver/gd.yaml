# @package _global_
# Gradient descent on all the rows at once.
solver: gd
