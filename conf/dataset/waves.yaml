# y = Σ sin 2xᵢ + the product of the first and last feature, plus noise.
generator: waves
n: 200
noise: 0.3
dimensions: 3
target: y
