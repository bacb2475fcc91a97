# @package _global_
# Gradient descent on batch_size rows at a time.
solver: minibatch
