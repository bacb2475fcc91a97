"""Numbers that figures show and selection never uses. Each function gives a table's columns."""

from collections.abc import Callable
from typing import Any

from regkit.search.exhibits import bias_variance, fits, geometry, learning, timings
from regkit.search.solved import Solved

EXHIBITS: dict[str, Callable[[Solved], dict[str, Any] | None]] = {
    "points": fits.points,
    "curves": fits.curves,
    "learning_curve": learning.of_selected,
    "learning_curves": learning.of_extremes,
    "planes": geometry.planes,
    "pair": geometry.strongest_pair,
    "profile": geometry.profile,
    "bias_variance": bias_variance.decomposition,
    "timings": timings.timings,
}
