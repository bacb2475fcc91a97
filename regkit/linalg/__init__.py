"""From rows to the small matrices that a solver needs. docs/methods.md has the derivations.

In the order that a fit uses them:

- `rows`, `kinds`: the observations, and which features are numbers.
- `polynomial`: which terms there are.
- `basis`: their values, for centred features.
- `factor`, `segments`: the rows reduced to a triangle, in pieces that folds share.
- `scaling`: the terms as the penalty sees them.
- `design`, `controls`: one fit's problem, as a solver gets it.
- `fold_penalties`: how leaving out one row changes the scaling.
- `double_double`: the arithmetic that refines the delivered model.

`levels` and `level_ridge` replace the factor for a line whose features are mostly indicators.
"""
