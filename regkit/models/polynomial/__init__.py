"""Polynomials under any of the linear solvers.

Rows are expanded to the top degree and reduced to a small factor, once. Every fold, degree and λ
is then solved and scored from factors, without going back to the rows.
"""
