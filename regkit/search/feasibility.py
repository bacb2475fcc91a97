"""What cannot be fitted, or not within the limits, is refused before any work."""

from collections.abc import Sequence

from regkit.config import limits
from regkit.config.schema import Trial, Validation
from regkit.data.dataset import Dataset
from regkit.data.splits import Split, size
from regkit.errors import RegkitError, counted
from regkit.linalg.polynomial import count_terms
from regkit.linalg.segments import MOST_SEGMENTS
from regkit.solvers import solver_named

WORKING_COPIES = 10  # of a factor: scaled, balanced and decomposed, on two workers


def check(dataset: Dataset, split: Split, validation: Validation, trials: Sequence[Trial]) -> None:
    if validation.select == "one_se" and len(split.folds) < 2:
        raise RegkitError("select=one_se needs a standard error over several folds. Set cv=5.")
    sizes = [size(fold.fitted) for fold in (split.whole, *split.folds)]
    rows, fewest = sizes[0], min(sizes)
    solvers = {name: solver_named(name) for name in {trial.solver for trial in trials}}
    for trial in trials:
        solver = solvers[trial.solver]
        if solver.check:
            solver.check(trial, fewest, rows)
        if dataset.observations.weights is not None and not solver.takes_weights:
            raise RegkitError(f"solver={solver.name} takes no sample_weight. Use solver=kernel.")

    degree, kinds = max(1, *(trial.degree for trial in trials)), dataset.recipe.kinds
    terms = count_terms(kinds, degree)
    cause = f"degree={degree} on {counted(len(kinds), 'feature')} makes {terms:,} terms"
    remedy = "Lower degree or choose features=[...]."
    if terms > limits.TERMS:
        raise RegkitError(f"{cause}; the limit is {limits.TERMS:,}. {remedy}")
    segments = min(max(len(split.folds), 8), MOST_SEGMENTS)
    memory = 8 * terms * (min(rows, segments * terms) + WORKING_COPIES * min(rows, terms))
    if memory > limits.MEMORY_BYTES:
        raise RegkitError(
            f"{cause}, which on {rows:,} rows take about {memory >> 30} GiB; the limit is"
            f" {limits.MEMORY_BYTES >> 30} GiB. {remedy}"
        )


def check_results(dataset: Dataset, split: Split, trials: Sequence[Trial]) -> None:
    kinds, targets = dataset.recipe.kinds, len(dataset.recipe.targets)
    terms = {degree: count_terms(kinds, degree) for degree in {trial.degree for trial in trials}}
    if (count := targets * sum(terms[trial.degree] for trial in trials)) > limits.COEFFICIENTS:
        raise RegkitError(
            f"The trials have {count:,} coefficients in all; the limit is"
            f" {limits.COEFFICIENTS:,}. Sweep fewer values, or lower degree."
        )
    if (count := targets * len(trials) * len(split.folds)) > limits.FOLD_SCORES:
        raise RegkitError(
            f"Trials × folds × targets is {count:,}; the limit is {limits.FOLD_SCORES:,}."
            " Use fewer folds, such as cv=10."
        )
