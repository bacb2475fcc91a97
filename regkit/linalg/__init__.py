"""Polynomial terms, their scaling, and the reduction of rows to a small factor."""
