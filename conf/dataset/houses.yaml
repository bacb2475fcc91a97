# Made-up prices, in thousands, from area, bedrooms and age.
generator: houses
n: 200
noise: 25.0
target: price
