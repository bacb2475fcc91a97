# 442 patients, from Efron, Hastie, Johnstone and Tibshirani (2004), by way of scikit-learn.
generator: diabetes
target: progression
