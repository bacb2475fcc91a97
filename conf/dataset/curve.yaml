# y = your own formula in x, plus noise.
generator: curve
truth: sin(2*pi*x)
range: [0, 1]
n: 50
noise: 0.25
noise_law: gaussian
target: y
