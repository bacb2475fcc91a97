# y = 1 + 3x₀ − 2x₁ + 1.5x₂ − … plus noise, on Gaussian features.
generator: linear
n: 200
noise: 1.0
dimensions: 3
target: y
