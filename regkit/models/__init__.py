"""Model families. Each declares its parameters, fits trials on a fold, and gives fitted models.

`base` is the contract, `registry` finds a family by name, and `delivered` is the model that a user
gets. The families are `polynomial`, `spline`, `neighbors` and `estimator`, and `transformed` fits
any of them to a function of the target.
"""
