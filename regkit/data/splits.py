"""Which rows are fitted, which validate and which are kept for the test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from regkit.config.schema import Validation
from regkit.data.dataset import TEST, TRAIN, VAL, Dataset
from regkit.errors import RegkitError, counted
from regkit.linalg.rows import Spans
from regkit.support.arrays import Array

HOLDOUT_SHARE = 0.25  # of the training rows
# Under cv=auto: a fold of few rows should lose few of them, and of many rows one fold says enough.
TEN_FOLDS_BELOW, FIVE_FOLDS_BELOW, HOLDOUT_FROM = 200, 5_000, 100_000


class FoldSpans(NamedTuple):
    """Spans of a split's `order`."""

    fitted: Spans
    held: Spans = ()


@dataclass(frozen=True, eq=False)
class Split:
    order: Array | None  # training rows, each fold's side by side; None is the file's own
    whole: FoldSpans  # fits all the training rows
    folds: list[FoldSpans]
    test: Array

    @property
    def sizes(self) -> tuple[int, int]:
        """How many rows are fitted, and how many are held, summed over the folds."""
        return sum(size(f.fitted) for f in self.folds), sum(size(f.held) for f in self.folds)

    def rows(self, spans: Spans) -> Array:
        pieces = [np.arange(a, b) if self.order is None else self.order[a:b] for a, b in spans]
        return np.concatenate(pieces)


def size(spans: Spans) -> int:
    return sum(stop - start for start, stop in spans)


def asked_way(validation: Validation) -> str:
    """`split`; scikit-learn's splitter for time asks for the latest rows as the test set too."""
    is_in_time = validation.split == "auto" and type(validation.cv).__name__ == "TimeSeriesSplit"
    return "time" if is_in_time else validation.split


def way_of(dataset: Dataset, validation: Validation) -> str:
    if (way := asked_way(validation)) != "auto":
        return way
    # Among series that run side by side none is earlier, so each gets its turn to be held out.
    return "time" if dataset.recipe.lags and not dataset.series_overlap else "shuffle"


def make_split(dataset: Dataset, validation: Validation) -> Split:
    way = way_of(dataset, validation)
    if way == "shuffle" and _overlap(dataset):
        raise RegkitError(
            "split=shuffle would put the same target on both sides when horizon is above 1."
            " Use split=time or split=blocks."
        )
    if way == "time" and not _has_val_rows(dataset) and _interleaved(dataset):
        raise RegkitError(
            "split=time cannot keep these groups together, because their rows are interleaved."
            " Set split=blocks to validate on unseen groups, or mark val rows in a split_column."
        )
    if dataset.parts is not None:
        return _given_split(dataset, validation)
    if not validation.test_size and validation.cv == "none":
        count = len(dataset.observations.x if dataset.usable is None else dataset.usable)
        return Split(dataset.usable, FoldSpans(((0, count),)), [], np.zeros(0, dtype=int))
    order, edges = _ordered_rows(dataset, dataset.rows, validation)
    cut = _cut_before_share(edges, validation.test_size)
    train, test = order[: _stop_before(dataset, order, cut)], np.sort(order[cut:])
    if not len(train):
        raise RegkitError(
            f"test_size={validation.test_size:g} leaves none of the {counted(len(order), 'row')}"
            " to fit. Lower it, or set test_size=0."
        )
    return _cross_validated(dataset, train, test, validation)


def training_rows(dataset: Dataset, validation: Validation) -> Array:
    """All but the test rows."""
    split = make_split(dataset, replace(validation, cv="none"))
    return split.rows(split.whole.fitted)


def outer_splits(dataset: Dataset, split: Split, validation: Validation) -> Iterator[Split]:
    """For nested validation: each tests on one outer fold and cross-validates the other rows."""
    if validation.cv == "none" or _has_val_rows(dataset):
        raise RegkitError("nested needs inner folds. Set cv, and have no val rows in split_column.")
    train = split.rows(split.whole.fitted)
    outer = _cross_validated(dataset, train, split.test, replace(validation, cv=validation.nested))
    for fold in outer.folds:
        yield _cross_validated(dataset, outer.rows(fold.fitted), outer.rows(fold.held), validation)


def with_few_folds(dataset: Dataset, split: Split, validation: Validation) -> Split:
    """A split of the same training rows that has from 1 to 10 folds, few enough to refit."""
    if 1 <= len(split.folds) <= 10:
        return split
    train = split.rows(split.whole.fitted)
    return _cross_validated(dataset, train, split.test, replace(validation, cv=5))


def _has_val_rows(dataset: Dataset) -> bool:
    return dataset.parts is not None and bool((dataset.parts == VAL).any())


def _interleaved(dataset: Dataset) -> bool:
    """Groups are numbered as they first appear."""
    return dataset.groups is not None and bool((np.diff(dataset.groups[dataset.rows]) < 0).any())


def _given_split(dataset: Dataset, validation: Validation) -> Split:
    assert dataset.parts is not None
    rows = dataset.rows
    train, val, test = (rows[dataset.parts[rows] == part] for part in (TRAIN, VAL, TEST))
    if not len(train):
        raise RegkitError("split_column marks no usable row as train.")
    if not len(val) or validation.cv == "none":
        order, _ = _ordered_rows(dataset, np.union1d(train, val), validation)
        return _cross_validated(dataset, order, test, validation)
    order = np.concatenate([train, val])
    fold = FoldSpans(((0, len(train)),), ((len(train), len(order)),))
    return Split(order, FoldSpans(((0, len(order)),)), [fold], test)


def _ordered_rows(
    dataset: Dataset, rows: Array, validation: Validation
) -> tuple[Array, Array | range]:
    """Shuffled if the split asks for it, with each group's rows together; and their `_edges`."""
    shuffled = way_of(dataset, validation) == "shuffle"
    random = np.random.default_rng([validation.seed, 1])
    if dataset.groups is None:
        order = random.permutation(rows) if shuffled else rows
    else:
        groups = dataset.groups[rows]
        turn = random.permutation(groups.max() + 1)[groups] if shuffled else groups
        order = rows[np.argsort(turn, kind="stable")]
    return order, _edges(dataset, order)


def _edges(dataset: Dataset, order: Array) -> Array | range:
    """The positions in `order` where a cut parts no group."""
    if dataset.groups is None:
        return range(len(order) + 1)
    return np.concatenate([[0], 1 + np.flatnonzero(np.diff(dataset.groups[order])), [len(order)]])


def _cut_before_share(edges: Array | range, share: float) -> int:
    total = int(edges[-1])
    wanted = total - ceil(round(total * share, 9))
    if isinstance(edges, range) or not share:
        return wanted
    inner = edges[1:-1] if len(edges) > 2 else edges[:1]
    return int(inner[np.argmin(abs(inner - wanted))])


def _overlap(dataset: Dataset) -> int:
    """How many rows apart two windows can be and still share a target."""
    return dataset.recipe.horizon - 1 if dataset.groups is None else 0


def _stop_before(dataset: Dataset, order: Array, cut: int) -> int:
    """Where fitted rows must stop, to share no target with the held rows that start at `cut`."""
    if not _overlap(dataset) or cut == len(order):
        return cut
    return int(np.searchsorted(order, order[cut] - _overlap(dataset)))


def _start_after(dataset: Dataset, order: Array, cut: int) -> int:
    """Where fitted rows may start again, after held rows that stop at `cut`."""
    if not _overlap(dataset):
        return cut
    return int(np.searchsorted(order, order[cut - 1] + _overlap(dataset), "right"))


def _folds_for(dataset: Dataset, order: Array, cv: Any) -> Any:
    if not (isinstance(cv, str) and cv == "auto"):
        return cv
    if len(order) > HOLDOUT_FROM:
        return "holdout"
    units = len(_edges(dataset, order)) - 1
    folds = 10 if len(order) < TEN_FOLDS_BELOW else 5 if len(order) < FIVE_FOLDS_BELOW else 3
    return max(min(folds, units - 1), 2)


def _cross_validated(dataset: Dataset, order: Array, test: Array, validation: Validation) -> Split:
    cv, count = _folds_for(dataset, order, validation.cv), len(order)
    in_time = way_of(dataset, validation) == "time"
    whole = FoldSpans(((0, count),))
    if cv == "none":
        return Split(order, whole, [], test)
    if hasattr(cv, "get_n_splits"):
        return _from_splitter(dataset, np.sort(order), test, cv)
    if cv == "loo" and in_time:
        raise RegkitError("cv=loo fits rows after the one it predicts. Use cv=N, or split=blocks.")
    edges = _edges(dataset, order)
    units = len(edges) - 1
    blocks = {"loo": max(units, 2), "holdout": 2}.get(cv) or cv + in_time
    too_few = RegkitError(
        f"{dataset.name} has {counted(units, 'row' if dataset.groups is None else 'group')} to"
        f" train on, too few for {f'{cv} folds' if isinstance(cv, int) else f'cv={cv}'}."
        " Lower cv or test_size, use cv=loo or cv=none, or add rows."
    )
    if units < blocks:
        raise too_few
    if cv == "holdout":
        cuts = [_cut_before_share(edges, HOLDOUT_SHARE), count]
    else:
        # As in scikit-learn: the first blocks take the odd rows; in time, the first takes them all.
        each, odd = divmod(units, blocks)
        first = int(in_time)
        starts = (each * i + (odd if in_time else min(i, odd)) for i in range(first, blocks + 1))
        cuts = [int(edges[start]) for start in starts]
    folds = []
    for start, stop in pairwise(cuts):
        after = count if in_time else _start_after(dataset, order, stop)
        spans = (0, _stop_before(dataset, order, start)), (after, count)
        folds.append(
            FoldSpans(tuple(span for span in spans if span[0] < span[1]), ((start, stop),))
        )
    if not all(fold.fitted for fold in folds):
        raise too_few
    return Split(order, whole, folds, test)


def _from_splitter(dataset: Dataset, train: Array, test: Array, splitter: Any) -> Split:
    data = dataset.observations
    groups = None if dataset.groups is None else dataset.groups[train]
    try:
        sides = [
            train[side]
            for pair in splitter.split(data.x[train], data.y[train], groups)
            for side in pair
        ]
    except (ValueError, IndexError) as error:
        raise RegkitError(
            f"cv={type(splitter).__name__} cannot split the {len(train):,} training rows ({error})."
            " If it is made for all the rows, set test_size=0."
        ) from None
    if not sides or not all(map(len, sides)):
        raise RegkitError(f"cv={splitter} gives a fold without rows.")
    cuts = np.cumsum([0, len(train), *map(len, sides)]).tolist()
    whole, *spans = pairwise(cuts)
    folds = [FoldSpans((a,), (b,)) for a, b in zip(spans[::2], spans[1::2], strict=True)]
    return Split(np.concatenate([train, *sides]), FoldSpans((whole,)), folds, test)
