"""The factors that a sweep's polynomials share: across folds, and across the trials of a fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.basis import Basis
from regkit.linalg.controls import partial_out
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor, reduce
from regkit.linalg.scaling import ScalingRule, scale
from regkit.linalg.segments import Segments, is_near_anchor
from regkit.models.folds import Fold, TrainingSet
from regkit.support.arrays import Array


def design_of(fold: Fold, trial: Trial) -> Design:
    """The fold's fitted rows, scaled and cut to the degree as this trial asks."""
    rule = scaling_rule(trial)
    factor = _fitted_factor(fold, centred=rule.intercept != "none")
    scaling = fold.shared(rule, lambda: scale(fold.rows, factor, rule))
    return Design(scaling, trial.degree, fold.training.seed)


class PenaltyGroup(NamedTuple):
    """Some trials of a batch, and the design that the solver gets for them."""

    design: Design
    trials: Sequence[Trial]
    indices: Array


def penalty_groups(design: Design, trials: Sequence[Trial]) -> list[PenaltyGroup]:
    """Only a penalty sets controls apart, so least squares is the same fit with them or without."""
    groups = []
    for has_penalty in (False, True):
        if indices := [i for i, trial in enumerate(trials) if bool(trial.lam) == has_penalty]:
            own = partial_out(design) if has_penalty else design
            groups.append(PenaltyGroup(own, [trials[i] for i in indices], np.array(indices)))
    return groups


def held_factor(fold: Fold, design: Design) -> Factor:
    """The fold's held rows in the basis of this design."""
    basis, centred = design.factor.basis, design.scaling.intercept != "none"

    def make() -> Factor:
        if _can_share(fold) and not fold.held.stand_ins:
            segments = segments_of(fold.training, centred)
            if segments.basis.anchor is basis.anchor:
                return segments.factor(fold.held, basis.terms.degree)
        return reduce(fold.held, basis)

    # The factor holds on to its anchor, so that no other can take the same id.
    return fold.shared(("held factor", id(basis.anchor)), make)


def segments_of(training: TrainingSet, centred: bool) -> Segments:
    """The training rows, reduced in pieces from which any fold's factor can be merged."""

    def make() -> Segments:
        basis = Basis.around(training.rows(), training_degree(training), centred)
        return Segments.of(training.rows(), training.spans, basis, training.n_jobs)

    return training.shared(("segments", centred), make)


def scaling_rule(trial: Trial) -> ScalingRule:
    intercept = "penalised" if trial.parameters.get("penalize_intercept") else "free"
    return ScalingRule(trial.scaling, trial.center, intercept if has_intercept(trial) else "none")


def has_intercept(trial: Trial) -> bool:
    return bool(trial.parameters.get("fit_intercept", True))


def top_degree(trials: Sequence[Trial]) -> int:
    """At least 1, since a feature's scaling comes from its linear term."""
    return int(max(1, *[trial.parameters.get("degree", 1) for trial in trials]))


def training_degree(training: TrainingSet) -> int:
    return training.shared("top degree", lambda: top_degree(training.trials))


def _fitted_factor(fold: Fold, centred: bool) -> Factor:
    """Merged from the shared segments, unless the fold needs a basis centred on its own rows."""

    def make() -> Factor:
        training = fold.training
        is_for_all = fold.trials is training.trials
        degree = training_degree(training) if is_for_all else top_degree(fold.trials)
        if _can_share(fold):
            factor = segments_of(training, centred).factor(fold.rows, degree)
            is_all_rows = fold.rows.spans == training.spans[0]
            if not centred or is_all_rows or is_near_anchor(factor):
                return factor
        return reduce(fold.rows, Basis.around(fold.rows, degree, centred))

    return fold.shared(("fitted factor", centred), make)


def _can_share(fold: Fold) -> bool:
    """Filled gaps differ from fold to fold."""
    return fold.rows.fill is None
