"""A problem: rows, their split, and the trials that compete on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from regkit.config.schema import Columns, Source, Trial
from regkit.data.dataset import Dataset
from regkit.data.preparation import Preparation
from regkit.data.splits import Fold, Split, make_split, outer_splits, size
from regkit.data.table import Table
from regkit.io.generators import generate
from regkit.io.reading import Reading
from regkit.linalg.polynomial import count_terms
from regkit.models.fitting import Fitter, Pool
from regkit.search import feasibility
from regkit.search.auto_lam import with_auto_lams
from regkit.search.grid import Case, distinct, refuse_too_many_trials
from regkit.solvers import Solver, solver_named
from regkit.support.lazy import lazy


@dataclass(eq=False)
class Problem:
    case: Case
    dataset: Dataset
    split: Split
    trials: list[Trial]
    solvers: dict[str, Solver]  # they travel to workers, whose registry may lack a user's own
    pool: Pool
    notes: list[str]
    outer: list["Problem"] = field(default_factory=list)  # of nested validation

    @property
    def whole(self) -> int:
        """Fits are numbered by fold, and the fit on all the training rows comes last."""
        return len(self.split.folds)

    @lazy
    def rows(self) -> int:
        return size(self.split.whole.fitted)

    def terms(self, trial: Trial) -> int:
        return count_terms(self.dataset.recipe.kinds, trial.degree)

    def fold(self, number: int) -> Fold:
        return self.split.whole if number == self.whole else self.split.folds[number]

    def fitter(self, fold: int) -> Fitter:
        return Fitter(self.pool, *self.fold(fold), degree=self.pool.degree)

    def lone_fitter(self, fold: int, trial: Trial) -> Fitter:
        """One that shares nothing, so that no other trial's terms can overflow in it."""
        fitted, held = self.fold(fold)
        pool = replace(self.pool, needed=[fitted], degree=trial.degree, _segments={})
        return Fitter(pool, fitted, held, degree=trial.degree)


def pose(cases: Sequence[Case], n_jobs: int, given: Table | None = None) -> list[Problem]:
    """Read, split and check everything, so that bad input is refused before any work."""
    prepare = _preparer(given)
    problems, trial_count = [], 0
    for case in cases:
        seed = 0 if given or case.source.path else case.validation.seed
        preparation = prepare(case.source, seed, case.columns, case.validation.split)
        dataset = preparation.dataset(case.validation)
        split = make_split(dataset, case.validation)
        problem = _problem(case, dataset, split, n_jobs)
        if case.validation.nested:
            for inner in outer_splits(dataset, split, case.validation):
                own = preparation.with_levels(dataset, inner.rows(inner.whole.fitted))
                problem.outer.append(_problem(case, own, inner, n_jobs))
        problems.append(problem)
        trial_count += len(problem.trials)
        refuse_too_many_trials(trial_count)
    return problems


def with_outer(problems: Sequence[Problem]) -> Iterator[Problem]:
    for problem in problems:
        yield problem
        yield from problem.outer


def _preparer(given: Table | None) -> Callable[[Source, int, Columns, str], Preparation]:
    """Neighbouring cases mostly share their file and their columns, so the last is kept."""

    @lru_cache(maxsize=1)
    def read(path: Path, reading: Reading) -> Table:
        from regkit.io.files import read_table

        return read_table(path, reading)

    @lru_cache(maxsize=1)
    def prepare(source: Source, seed: int, columns: Columns, split: str) -> Preparation:
        if given is not None:
            table = given
        elif source.path:
            table = read(
                path := Path(source.path), Reading.for_training(path.name, source, columns)
            )
        else:
            table = generate(source, seed)
        return Preparation(table, columns, split)

    return prepare


def _problem(case: Case, dataset: Dataset, split: Split, n_jobs: int) -> Problem:
    trials, notes = _within_max_terms(case.trials, dataset, case.columns.max_terms)
    solvers = {name: solver_named(name) for name in dict.fromkeys(t.solver for t in trials)}
    feasibility.check(dataset, split, case.validation, trials)
    needed = [split.whole.fitted, *(spans for fold in split.folds for spans in fold)]
    top = max(trial.degree for trial in trials)
    pool = Pool(dataset.observations, split.order, needed, top, case.validation.seed, n_jobs)
    trials = distinct(with_auto_lams(trials, pool))
    feasibility.check_results(dataset, split, trials)
    return Problem(case, dataset, split, trials, solvers, pool, [*case.notes, *notes])


def _within_max_terms(
    trials: list[Trial], dataset: Dataset, most: int | None
) -> tuple[list[Trial], list[str]]:
    degree = asked = max(trial.degree for trial in trials)
    while most and degree > 1 and count_terms(dataset.recipe.kinds, degree) > most:
        degree -= 1
    if degree == asked:
        return trials, []
    lowered = [replace(trial, degree=min(trial.degree, degree)) for trial in trials]
    return lowered, [f"Lowered degrees above {degree}, which pass max_terms={most}."]
