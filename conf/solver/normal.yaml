# @package _global_
# Least squares and ridge, solved directly.
solver: normal
