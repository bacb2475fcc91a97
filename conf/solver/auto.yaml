# @package _global_
# normal, or cd under an L1 penalty.
solver: auto
