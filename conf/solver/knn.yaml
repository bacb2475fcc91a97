# @package _global_
# The average of the nearest rows. Sweep their number as in neighbors=1,5,20.
solver: knn
