"""Correct digits of the worst coefficient on NIST's reference data, in ../shared/data/nist."""

import json
from collections.abc import Iterator
from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from statsmodels.api import OLS

import regkit

NIST = Path(__file__).resolve().parents[2] / "shared" / "data" / "nist"


def digits(found, certified) -> float:
    with mp.workdps(40):
        errors = [abs(float(f) / mp.mpf(c) - 1) for f, c in zip(found, certified, strict=True)]
        return max(float(-mp.log10(max(*errors, 1e-15))), 0)


def rows() -> Iterator[str]:
    yield "\n| Set | float64's limit | regkit | scikit-learn | NumPy | statsmodels |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, known in json.loads((NIST / "certified.json").read_bytes()).items():
        table, first = pd.read_csv(NIST / known["file"]), int(not known["intercept"])
        x, y = table.drop(columns="y").to_numpy(float), table.y.to_numpy(float)
        terms = regkit.polynomial_features(x, known["degree"])
        ours = regkit.Regressor(degree=known["degree"], fit_intercept=known["intercept"]).fit(x, y)
        theirs = LinearRegression(fit_intercept=known["intercept"]).fit(terms[:, 1:], y)
        fits = [np.r_[model.intercept_, model.coef_][first:] for model in (ours, theirs)]
        by_numpy = [np.linalg.lstsq(terms[:, first:], y)[0]]
        if x.shape[1] == 1 and known["intercept"]:
            by_numpy.append(
                np.polynomial.Polynomial.fit(x[:, 0], y, known["degree"]).convert().coef
            )
        by_statsmodels = [OLS(y, terms[:, first:]).fit(way).params for way in ("pinv", "qr")]
        # Each library is credited with the best of its ways.
        best = [
            max(digits(fit, known["coefficients"]) for fit in ways)
            for ways in (fits[:1], fits[1:], by_numpy, by_statsmodels)
        ]
        cells = " | ".join(f"{count:.1f}" for count in best)
        yield f"| {name} | {known['float64_limit_digits']:.1f} | {cells} |"
