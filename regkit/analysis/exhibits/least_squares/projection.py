"""The first target, the fit and the columns as vectors, with one entry for each training row.

Three vectors span at most three dimensions, however many rows there are. So their coordinates in
an orthonormal basis of that span keep every length and every angle.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import term_names, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.design import RANK_TOLERANCE, Design
from regkit.models.polynomial.fitted import Polynomial
from regkit.search.problem import Problem
from regkit.support.arrays import Array, column_norms, or_one

EXACT = 1e-9  # of a vector's length: what is shorter is rounding, and has no direction
RIGHT_ANGLE_FROM = 89.95  # degrees; it is printed as 90


@dataclass(frozen=True, eq=False)
class Geometry:
    """Vectors in the factor's rotation of the rows, divided by √rows so that a length is an RMS.

    With a free intercept each has its mean taken out, which is the intercept's whole part.
    """

    columns: Array  # (entries, terms)
    target: Array
    fit: Array
    projection: Array  # of the target on the columns' span
    strongest: int  # the term that adds most to the fit
    is_exact: bool

    @classmethod
    def of(cls, design: Design, w: Array) -> "Geometry":
        root_n, y = design.factor.total_weight**0.5, design.factor.z[:, 0]
        columns, target = design.scaling.matrix[:, : design.n_terms] / root_n, y / root_n
        if design.has_free_intercept:  # the factor's first row holds the means
            columns[0], target[0] = 0, 0
        lengths = column_norms(columns)
        unit_columns = columns / or_one(lengths)
        projection = unit_columns @ np.linalg.lstsq(unit_columns, target, RANK_TOLERANCE)[0]
        strongest = int(np.argmax(abs(w) * lengths if (w * lengths).any() else lengths > 0))
        fit = columns @ w
        rounding = max(EXACT * np.linalg.norm(target), RANK_TOLERANCE * np.linalg.norm(y) / root_n)
        is_exact = bool(np.linalg.norm(target - fit) <= rounding)
        if np.linalg.norm(target) <= rounding:  # a constant target has no direction
            target, fit, projection = np.zeros((3, len(target)))
        return cls(columns, target, fit, projection, strongest, is_exact)

    @property
    def angle(self) -> float:
        """Between the residual and the columns' span, in degrees. An exact fit has none."""
        across, along = (np.linalg.norm(self.projection - v) for v in (self.target, self.fit))
        return np.nan if self.is_exact else float(np.degrees(np.arctan2(across, along)))


def plan_projection(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or not isinstance(result.scored, Polynomial):
        return []
    job = partial(_projection, index=result.selected, w=result.scored.weights[:, 0])
    return [result.analysis(job, [result.selected], 0)]


def _projection(problem: Problem, index: int, w: Array) -> dict[str, Any]:
    """A row for each vector. `u` and `v` lie in the columns' span, and `height` is across it."""
    design = training_design(problem, index)
    geometry, names = Geometry.of(design, w), term_names(problem, design)
    # The plane that is drawn holds the projection, and then the fit if that differs from it.
    second = geometry.fit
    if not geometry.angle < RIGHT_ANGLE_FROM:
        second = geometry.columns[:, geometry.strongest]
    plane = _orthonormal([geometry.projection, second, *geometry.columns.T[:3]])

    lengths, in_plane = column_norms(geometry.columns), plane @ geometry.columns
    drawn = np.flatnonzero((lengths > 0) & (column_norms(in_plane) > (1 - EXACT) * lengths))
    vectors = np.column_stack([geometry.target, geometry.fit, geometry.columns[:, drawn]])
    u, v = plane @ vectors
    height = np.zeros(len(u))
    height[0] = np.linalg.norm(geometry.target - geometry.projection)
    return {
        "vector": ["target", "fit", *["column"] * len(drawn)],
        "name": [problem.dataset.recipe.targets[0], "fit", *names[drawn]],
        "u": u,
        "v": v,
        "height": height,
        "angle": geometry.angle,
        "columns": int(np.count_nonzero(lengths)),
        "is_centred": design.has_free_intercept,
    }


def _orthonormal(vectors: list[Array]) -> Array:
    """Gram and Schmidt's first two directions, (2, entries). One that they lack is 0."""
    basis, found = np.zeros((2, len(vectors[0]))), 0
    for vector in vectors:
        rest = vector - basis.T @ (basis @ vector)
        if found < 2 and np.linalg.norm(rest) > EXACT**0.5 * np.linalg.norm(vector):
            basis[found] = rest / np.linalg.norm(rest)
            found += 1
    return basis
