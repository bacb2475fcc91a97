# y = sin 2πx plus noise, for x from 0 to 1.
generator: sine
n: 50
noise: 0.25
target: y
