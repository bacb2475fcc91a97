"""A model as effects: a curve for each feature and a map for each pair, in the user's own terms.

A spline is such a sum already. For any other model the effect of a feature is its partial
dependence: the mean prediction over a sample of rows, with that feature set to each value in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from regkit.data.formulas import Formula
from regkit.data.recipe import Recipe
from regkit.models.delivered import Model
from regkit.models.spline import Spline
from regkit.support.arrays import Array, evenly_spread
from regkit.support.numbers import may_be_years, readable

CURVE_POINTS, MAP_POINTS = 25, 11
ROWS_AVERAGED, ROWS_AVERAGED_FOR_MAPS = 60, 20
FEATURES_PAIRED = 6  # the strongest
BAND = 2  # standard errors, in the words and in the figure
NEGLIGIBLE = 0.01  # of the strongest effect
MOST_VALUES = 2_000_000  # in the rows that are predicted at once

Predictor = Callable[[Array], Array]  # from features to one target's fitted values


@dataclass(frozen=True, eq=False)
class Axis:
    """One column of the user's: its features in x, and the values at which its effect is known."""

    name: str
    columns: range
    grid: Array  # for a category, its levels' indices
    levels: Sequence[str] | None = None
    is_date: bool = False

    def features(self) -> Array:
        """(grid, columns): x at each value of the grid."""
        if self.levels is None:
            return self.grid[:, None]
        return np.asarray(self.grid[:, None] == np.arange(1, len(self.columns) + 1), dtype=float)

    @property
    def _digits(self) -> int:
        """Enough to tell apart points a hundredth of the range apart, as among years."""
        return 2 + int(np.ceil(np.log10(max(abs(self.grid).max() / np.ptp(self.grid), 2))))

    def describe(self, index: int) -> str:
        value = self.grid[index]
        if self.levels is not None:
            return f"'{self.levels[int(value)]}'"
        return (
            str(np.datetime64(round(value), "D"))
            if self.is_date
            else readable(value, self._digits, commas=not may_be_years(self.grid))
        )


@dataclass(frozen=True, eq=False)
class NamedEffect:
    """`values` has an axis for each of `axes`, and a mean of 0 over the rows.

    `strength` is its standard deviation over the rows, in the units of the fitted target.
    """

    axes: tuple[Axis, ...]
    values: Array
    strength: float
    standard_errors: Array | None = None

    @property
    def name(self) -> str:
        return " × ".join(axis.name for axis in self.axes)


def is_clear(values: Array, standard_errors: Array) -> bool:
    """Whether no flat line fits inside the effect's band."""
    return bool((values - BAND * standard_errors).max() > (values + BAND * standard_errors).min())


def transformed_name(target: str, transform: str) -> str:
    return target if transform == "none" else f"{transform}({target})"


def fitted_targets(model: Model) -> list[str]:
    """The targets as they were fitted, such as log(price)."""
    return [transformed_name(name, model.trial.target_transform) for name in model.recipe.targets]


def spline_effects(model: Model, target: int = 0) -> list[NamedEffect]:
    """Strongest first."""
    spline = model.fitted.core
    assert isinstance(spline, Spline)
    axes = {axis.columns: axis for axis in _axes(model.recipe)}
    return [
        NamedEffect(
            tuple(replace(axes[c], grid=g) for c, g in zip(own.columns, own.grids, strict=True)),
            own.values,
            own.strength,
            own.standard_errors,
        )
        for own in spline.fit.effects(target)
    ]


def partial_effects(
    recipe: Recipe, x: Array, predict: Predictor, replicates: Sequence[Predictor]
) -> list[NamedEffect]:
    """Strongest first, from a sample `x` of the fitted rows.

    `replicates` are fits that each left out one of as many groups of rows. Their spread gives
    the jackknife's standard error, √((k − 1)/k · Σ (fᵢ − f̄)²).
    """
    followers = _followers(recipe)
    predict, *replicates = (
        partial(_consistently, recipe, followers, f) for f in (predict, *replicates)
    )
    rows = x[evenly_spread(len(x), ROWS_AVERAGED)]
    axes = [_on_grid(axis, x, CURVE_POINTS) for axis in _axes(recipe) if axis.name not in followers]
    axes = [axis for axis in axes if len(axis.grid) > 1]
    effects = []
    for axis in axes:
        shares = _shares(axis, x)
        curves = np.array([_dependence(own, rows, [axis]) for own in (predict, *replicates)])
        curves -= (curves @ shares)[:, None]
        errors = np.sqrt(len(replicates) - 1) * curves[1:].std(axis=0) if replicates else None
        effects.append(
            NamedEffect((axis,), curves[0], float(shares @ curves[0] ** 2) ** 0.5, errors)
        )
    effects.sort(key=lambda effect: -effect.strength)

    rows = x[evenly_spread(len(x), ROWS_AVERAGED_FOR_MAPS)]
    strongest = [_on_grid(effect.axes[0], x, MAP_POINTS) for effect in effects[:FEATURES_PAIRED]]
    for first, second in combinations(strongest, 2):
        if len(first.grid) * len(second.grid) * x.shape[1] > MOST_VALUES:
            continue  # two categories of hundreds of levels, which no map could show
        surface = _dependence(predict, rows, [first, second])
        cells = _nearest(first, x), _nearest(second, x)
        # What is left once each feature's own curve is taken out, and its size where rows are.
        surface -= (surface @ _shares(second, x))[:, None]
        surface -= _shares(first, x) @ surface
        effects.append(NamedEffect((first, second), surface, float(surface[cells].std())))
    floor = NEGLIGIBLE * max((effect.strength for effect in effects), default=0)
    kept = [effect for effect in effects if len(effect.axes) == 1 or effect.strength > floor]
    return sorted(kept, key=lambda effect: -effect.strength)


def _axes(recipe: Recipe) -> list[Axis]:
    """Without their grids."""
    kinds, features = recipe.kinds, recipe.features
    columns = [n for n in recipe.inputs if n in recipe.categories and recipe.width(n)]
    lagged = [(name, lag) for name in columns for lag in range(recipe.lags or 1)]
    axes = []
    for (start, stop, _), (name, lag) in zip(kinds.categories, lagged, strict=True):
        label = f"{name}_lag{lag + 1}" if recipe.lags else name
        levels = recipe.categories[name].names
        axes.append(Axis(label, range(start, stop), np.arange(len(levels)), levels))
    for j in np.flatnonzero(kinds.numeric).tolist():
        axes.append(
            Axis(features[j], range(j, j + 1), np.zeros(0), is_date=features[j] in recipe.dates)
        )
    return axes


def _on_grid(axis: Axis, x: Array, points: int) -> Axis:
    if axis.levels is not None:
        return axis
    values = np.unique(x[:, axis.columns.start])
    if len(values) > points:
        # Half by rank and half by value, so that a skewed feature's crowd and its tail both show.
        by_rank = np.quantile(x[:, axis.columns.start], np.linspace(0, 1, points // 2 + 1))
        values = np.union1d(by_rank, np.linspace(values[0], values[-1], points // 2 + 1))
    return replace(axis, grid=values)


def _followers(recipe: Recipe) -> list[str]:
    """Derived features that are functions of other features, as age^2 is of age."""
    plain = set(recipe.features).intersection(recipe.inputs).difference(recipe.derived)
    formulas = ((name, Formula(name, text)) for name, text in recipe.derived.items())
    return [n for n, own in formulas if n in recipe.features and plain.issuperset(own.columns)]


def _consistently(recipe: Recipe, followers: list[str], predict: Predictor, x: Array) -> Array:
    """Predict with the followers recomputed, since age^2 cannot stay fixed while age moves."""
    for name in followers:
        formula = Formula(name, recipe.derived[name])
        x[:, recipe.features.index(name)] = formula.evaluate(
            lambda c: x[:, recipe.features.index(c)]
        )
    return predict(x)


def _nearest(axis: Axis, x: Array) -> Array:
    """For each row, the index of the nearest value of the grid."""
    own = x[:, axis.columns.start : axis.columns.stop]
    if axis.levels is not None:
        return np.asarray(np.column_stack([1 - own.sum(axis=1), own]).argmax(axis=1))
    return np.searchsorted((axis.grid[1:] + axis.grid[:-1]) / 2, own[:, 0])


def _shares(axis: Axis, x: Array) -> Array:
    return np.asarray(np.bincount(_nearest(axis, x), minlength=len(axis.grid)) / len(x))


def _dependence(predict: Predictor, rows: Array, axes: Sequence[Axis]) -> Array:
    shape = [len(axis.grid) for axis in axes]
    cells = np.indices(shape).reshape(len(axes), -1)
    # Many levels make many cells of wide rows, and then fewer rows have to do.
    rows = rows[: max(MOST_VALUES // (cells.shape[1] * rows.shape[1]), 1)]
    x = np.repeat(rows[None], cells.shape[1], axis=0)  # (cells, rows, features)
    for axis, indices in zip(axes, cells, strict=True):
        x[:, :, axis.columns.start : axis.columns.stop] = axis.features()[indices, None]
    predictions = predict(x.reshape(-1, rows.shape[1])).reshape(*shape, len(rows))
    return np.asarray(predictions.mean(axis=-1))
