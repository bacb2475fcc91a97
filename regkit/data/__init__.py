"""A typed table as matrices: the roles of its columns, levels, formulas, lags and splits."""
