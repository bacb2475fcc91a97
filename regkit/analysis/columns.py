"""Which features come from which of the user's columns."""

from regkit.data.recipe import Recipe


def features_by_input(recipe: Recipe) -> dict[str, range]:
    """A category has a feature for each indicator, and under `lags` a column has one for each."""
    found, start = {}, 0
    for name in recipe.inputs:
        stop = start + recipe.width(name) * (recipe.lags or 1)
        found[name], start = range(start, stop), stop
    return {name: features for name, features in found.items() if features}


def features_by_column(recipe: Recipe) -> dict[str, list[int]]:
    """With the formulas made from each. Columns that meet in a formula count as one, `a & b`."""
    groups: dict[tuple[str, ...], list[int]] = {}
    group_of: dict[str, tuple[str, ...]] = {}
    for name, features in features_by_input(recipe).items():
        sources = recipe.sources(name)
        met = dict.fromkeys(group_of[source] for source in sources if source in group_of)
        names = tuple(dict.fromkeys([*(column for group in met for column in group), *sources]))
        groups[names] = [*(feature for group in met for feature in groups.pop(group)), *features]
        group_of |= dict.fromkeys(names, names)
    return {" & ".join(names): features for names, features in groups.items()}


def numeric_features(recipe: Recipe) -> dict[str, int]:
    """The inputs that are numbers, each with its feature; under `lags`, that of its last value."""
    return {
        name: features[0]
        for name, features in features_by_input(recipe).items()
        if name not in recipe.categories and name not in recipe.text_factors
    }
