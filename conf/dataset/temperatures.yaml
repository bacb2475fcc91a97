# Made-up daily temperatures: a season, weather that lingers, and noise.
generator: temperatures
n: 1460
noise: 0.5
target: temp
