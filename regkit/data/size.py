"""Matrices that would not fit in memory are refused before they are made."""

from regkit.config import limits
from regkit.data.recipe import Recipe
from regkit.data.table import Table
from regkit.errors import RegkitError, counted

# A sweep's peak, as measured on 5 million rows, on 1,000 targets and on 300,000 features.
FEATURE_COPIES = 2  # in its column, and in the matrix
TARGET_COPIES = 10  # with predictions, residuals, baselines and the split
BYTES_PER_COLUMN = 500  # its name, and Python's objects


def refuse_large_matrix(rows: int, features: int, targets: int, what: str, remedy: str) -> None:
    columns, copies = features + targets, FEATURE_COPIES * features + TARGET_COPIES * targets
    limits.refuse_bytes(8 * rows * columns, limits.MEMORY_BYTES, what, remedy)
    peak = 8 * rows * copies + BYTES_PER_COLUMN * columns
    limits.refuse_bytes(peak, limits.MACHINE_BYTES, what, remedy)


def refuse_large_features(table: Table, recipe: Recipe, advice: str | None = None) -> None:
    """It only counts, since even the features' names may be too many. `advice` replaces its own."""
    widths = {name: recipe.width(name) for name in recipe.inputs} if recipe.categories else {}
    features = (sum(widths.values()) if widths else len(recipe.inputs)) * (recipe.lags or 1)
    targets = len(recipe.outputs) * recipe.horizon
    what = f"{len(table):,} rows of {counted(features, 'feature')} and {counted(targets, 'target')}"
    remedy = "Choose fewer features or rows."
    if recipe.lags:
        remedy = f"Lower {'lags' if features >= targets else 'horizon'}, or use fewer rows."
    widest = max(widths, key=widths.__getitem__, default=None)
    if widest and widths[widest] > 1:
        remedy = f"'{widest}' alone has {widths[widest] + 1:,} levels. {remedy}"
        if widest in recipe.derived:
            remedy = f"'{widest}' alone makes {widths[widest]:,}. Multiply fewer text columns."
    if recipe.lags and (cells := len(table) * (features + targets)) > limits.WINDOW_CELLS:
        raise RegkitError(
            f"Under lags={recipe.lags}, {what} are too many for memory: they make {cells:,}"
            f" numbers, and the limit is {limits.WINDOW_CELLS:,}. {advice or remedy}"
        )
    refuse_large_matrix(len(table), features, targets, what, advice or remedy)
