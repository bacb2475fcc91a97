"""Model families. Each declares its parameters, fits trials on a fold, and gives fitted models.

`base` is the contract, `registry` finds a family by name, and `delivered` is the model that a user
gets. The families are `polynomial`, `neighbors` and `estimator`.
"""
