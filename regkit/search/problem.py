"""A problem: rows, their split, and the trials that compete on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import isqrt
from pathlib import Path

import numpy as np

from regkit.config import limits
from regkit.config.schema import Columns, Source
from regkit.config.trial import Trial
from regkit.data.dataset import Dataset
from regkit.data.preparation import Preparation
from regkit.data.splits import Split, asked_way, make_split, outer_splits, size
from regkit.data.table import Table
from regkit.errors import RegkitError
from regkit.io.generators import generate
from regkit.io.reading import Reading
from regkit.linalg.rows import Rows
from regkit.models.base import ModelFamily, Shape
from regkit.models.folds import Fold, TrainingSet
from regkit.models.trials import refuse_too_many_trials
from regkit.search import memory
from regkit.search.grid import Case
from regkit.support.arrays import Array
from regkit.support.lazy import lazy
from regkit.support.progress import activity


@dataclass(eq=False)
class Problem:
    case: Case
    dataset: Dataset
    split: Split
    shape: Shape
    trials: list[Trial]
    training: TrainingSet
    notes: list[str]
    outer: list["Problem"] = field(default_factory=list)  # of nested validation
    everything: Dataset | None = None  # under refit, with the levels of the test rows too

    @property
    def n_folds(self) -> int:
        return len(self.split.folds)

    @property
    def full_fit(self) -> int:
        """Fits are numbered by fold. This number, the last, is the fit on all the training rows."""
        return self.n_folds

    @lazy
    def effective_held_rows(self) -> float:
        """How many rows any fold holds out; fewer if their weights differ, by Kish's formula."""
        data = self.dataset.observations
        is_held = np.zeros(len(data.y), dtype=bool)
        for fold in self.split.folds:
            is_held[self.split.rows(fold.held)] = True
        if data.weights is None:
            return float(np.count_nonzero(is_held))
        weights = data.weights[is_held]
        return float(weights.sum() ** 2 / (weights @ weights))

    def family(self, trial: Trial) -> ModelFamily:
        return self.case.candidates.family(trial)

    def fold(self, number: int, trials: Sequence[Trial] = ()) -> Fold:
        """By default it is made ready for all the problem's trials."""
        spans = self.split.whole if number == self.full_fit else self.split.folds[number]
        return self.training.fold(*spans, trials)

    def delivered_rows(self) -> Rows:
        """Those that the user's model is fitted to: the training rows, or all under refit."""
        if self.everything:
            return Rows.at(self.everything.observations, self.everything.usable)
        return self.training.rows()

    def fold_alone(self, number: int, trial: Trial) -> Fold:
        """One that shares nothing with the other trials."""
        spans = self.split.whole if number == self.full_fit else self.split.folds[number]
        return self.training.alone(trial, spans.fitted).fold(*spans)

    def with_only(self, index: int) -> "Problem":
        """As if this trial had been run alone."""
        trials, shared = [self.trials[index]], self.training
        own = TrainingSet(
            shared.data, shared.order, shared.spans, trials, shared.seed, shared.n_jobs
        )
        return replace(self, trials=trials, training=own, outer=[])


@activity("Preparing the data")
def prepare_problems(
    cases: Sequence[Case], n_jobs: int, given: Table | None = None
) -> list[Problem]:
    """Read, split and check everything, so that bad input is refused before any work."""
    preparation_of = _preparer(given)
    problems, trial_count, held = [], 0, memory.HeldRows(cases)
    for case in cases:
        is_generated = given is None and not case.source.path
        seed = case.validation.seed if is_generated else 0
        preparation = preparation_of(case.source, seed, case.columns, asked_way(case.validation))
        dataset = preparation.dataset(case.validation)
        memory.refuse_large_split(dataset, case.validation)
        split = make_split(dataset, case.validation)
        with activity("Planning the trials"):  # an automatic grid may factor the rows
            problem = make_problem(case, dataset, split, n_jobs)
        if case.validation.refit and len(split.test):
            problem.everything = preparation.with_levels(dataset, dataset.rows)
        if case.validation.nested:
            for inner in outer_splits(dataset, split, case.validation):
                own = preparation.with_levels(dataset, inner.rows(inner.whole.fitted))
                problem.outer.append(make_problem(case, own, inner, n_jobs))
        problems.append(problem)
        held.add(case, _arrays_of(problem))
        refuse_too_many_trials(trial_count := trial_count + len(problem.trials))
    return problems


def make_problem(case: Case, dataset: Dataset, split: Split, n_jobs: int) -> Problem:
    if case.validation.select == "one_se" and len(split.folds) < 2:
        raise RegkitError("select=one_se needs a standard error over several folds. Set cv=5.")
    sizes = [size(fold.fitted) for fold in (split.whole, *split.folds)]
    data, families = dataset.observations, case.candidates.families
    has_weights, max_terms = data.weights is not None, case.columns.max_terms
    max_terms = _affordable_terms(min(sizes)) if max_terms == "auto" else max_terms
    shape = Shape(data.kinds, sizes[0], min(sizes), len(split.folds), has_weights, max_terms)

    asked, skipped = case.candidates.possible_for(
        dataset, lambda: dataset.rows if case.validation.refit else split.rows(split.whole.fitted)
    )
    trials = [families[trial.family].adapt(trial, shape) for trial in asked]
    notes = [
        *case.candidates.notes,
        *skipped,
        *dict.fromkeys(_explain_changes(asked, trials, shape)),
    ]
    for name, family in families.items():
        if has_weights and not family.takes_weights:
            raise RegkitError(f"solver={name} takes no sample_weight. Leave one of the two out.")
        if own := [trial for trial in trials if trial.family == name]:
            family.check(own, shape)

    spans = [split.whole.fitted, *(side for fold in split.folds for side in fold)]
    training = TrainingSet(data, split.order, spans, trials, case.validation.seed, n_jobs)
    with np.errstate(all="ignore"):
        resolved = [each for t in trials for each in case.candidates.family(t).resolve(t, training)]
    problem = Problem(case, dataset, split, shape, list(dict.fromkeys(resolved)), training, notes)
    _refuse_too_many_results(problem)
    return problem


def with_outer(problems: Sequence[Problem]) -> Iterator[Problem]:
    for problem in problems:
        yield problem
        yield from problem.outer


def _arrays_of(problem: Problem) -> Iterator[Array | None]:
    """Those that grow with the rows."""
    for part in with_outer([problem]):
        yield from (part.split.order, part.split.test)
        for dataset in filter(None, [part.dataset, part.everything]):
            yield from (dataset.observations.x, dataset.observations.y)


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
            path = Path(source.path)
            table = read(path, Reading.for_training(path.name, source, columns))
        else:
            table = generate(source, seed)
        return Preparation(table, columns, split)

    return prepare


def _affordable_terms(rows: int) -> int:
    """No more than the rows can settle, or than one pass over them reduces in about a second."""
    return max(min(rows // 2, isqrt(limits.AUTO_OPERATIONS // rows), limits.AUTO_TERMS), 2)


def _explain_changes(asked: list[Trial], trials: list[Trial], shape: Shape) -> Iterator[str]:
    for before, after in zip(asked, trials, strict=True):
        for name, value in after.parameters.items() if after is not before else ():
            if value != before.parameters[name]:
                yield f"Lowered {name} to {value}, to stay within max_terms={shape.max_terms}."


def _refuse_too_many_results(problem: Problem) -> None:
    kinds, targets = problem.shape.kinds, len(problem.dataset.recipe.targets)
    terms = (problem.family(trial).count_terms(trial, kinds) for trial in problem.trials)
    could_pass = targets * len(problem.trials) * limits.TERMS > limits.COEFFICIENTS
    if could_pass and (count := targets * sum(terms)) > limits.COEFFICIENTS:
        raise RegkitError(
            f"The trials have {count:,} coefficients in all; the limit is"
            f" {limits.COEFFICIENTS:,}. Sweep fewer values, or smaller models."
        )
    if (count := targets * len(problem.trials) * problem.n_folds) > limits.FOLD_SCORES:
        raise RegkitError(
            f"Trials × folds × targets is {count:,}; the limit is {limits.FOLD_SCORES:,}."
            " Use fewer folds, such as cv=10."
        )
