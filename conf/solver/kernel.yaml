# @package _global_
# An average weighted by distance. Sweep its width as in bandwidth=0.1,0.5.
solver: kernel
