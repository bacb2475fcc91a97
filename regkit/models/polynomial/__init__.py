"""Polynomials under any of the linear solvers.

Rows are expanded to the top degree and reduced to a small factor, once. Every fold, degree and λ
is then solved and scored from factors, without going back to the rows.

- `family`: what a sweep calls. Start here.
- `factors`: a fold's `Design`, from factors that the folds share.
- `many_levels`: a line on hundreds of levels, from their counts instead.
- `auto_lam`: the grid of `lam=auto`.
- `leave_one_out`: all its folds from one fit.
- `statistics`, `history`: what a fit says about itself.
- `robust`: least squares' leverages, and its HC3 and clustered standard errors.
- `refinement`: the last digits of the delivered model, which is a `fitted.Polynomial`.
"""
