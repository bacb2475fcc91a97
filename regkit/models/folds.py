"""The rows that a family is given: a problem's training rows, and one fold of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from regkit.config.trial import Trial
from regkit.linalg.rows import Observations, Rows, Spans
from regkit.support.arrays import Array

T = TypeVar("T")


@dataclass(eq=False)
class TrainingSet:
    """Rows that several fits draw on, with room for the work that those fits can share.

    Attributes
    ----------
    order
        The training rows, arranged so that each fold is a few spans of them. None is every row.
    spans
        The rows of every fit and every score that is planned. The first is all of them.
    trials
        All the trials that will be fitted, so that shared work can be sized for them.
    """

    data: Observations
    order: Array | None
    spans: Sequence[Spans]
    trials: Sequence[Trial]
    seed: int
    n_jobs: int = 1
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Rows, trials: Sequence[Trial], seed: int, n_jobs: int = 1) -> "TrainingSet":
        """For fits on all these rows."""
        return cls(rows.data, rows.order, [rows.spans], trials, seed, n_jobs)

    def rows(self, spans: Spans | None = None) -> Rows:
        return Rows(self.data, self.order, self.spans[0] if spans is None else spans)

    def fold(
        self, fitted: Spans | None = None, held: Spans = (), trials: Sequence[Trial] = ()
    ) -> "Fold":
        """By default, all the rows for all the trials."""
        rows = self.rows(fitted).filled()
        return Fold(self, rows, self.rows(held).as_new_to(rows), trials or self.trials)

    def alone(self, trial: Trial, fitted: Spans) -> "TrainingSet":
        """One that shares nothing, so that no other trial can spoil this one's fit."""
        return replace(self, spans=[fitted], trials=[trial], _shared={})

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, made once for all the folds."""
        return _once(self._shared, key, make)


@dataclass(eq=False)
class Fold:
    """Rows to fit, with their gaps filled, and rows that are held out to score the fit."""

    training: TrainingSet
    rows: Rows
    held: Rows
    trials: Sequence[Trial]
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, made once for all the trials on this fold."""
        return _once(self._shared, key, make)


def _once(store: dict[Hashable, Any], key: Hashable, make: Callable[[], T]) -> T:
    if key not in store:
        store[key] = make()
    made: T = store[key]
    return made
