"""Doubts about the selection: a winner at the grid's edge, and a test score that belies it."""

import numpy as np

from regkit.analysis.checks.evidence import ROUNDING, Evidence
from regkit.analysis.refits import is_smooth
from regkit.analysis.selected import predict_with
from regkit.config.values import format_value
from regkit.models.base import ROWS_PREDICTED_AT_ONCE
from regkit.support.arrays import Array

NATURAL_FLOORS = {"degree": 0, "lam": 0, "neighbors": 1, "bandwidth": 0}
LARGE_GAP = 3  # test RMSE over validation RMSE
MOST_ROWS_OF_A_SLOW_MODEL = 5_000


def grid_edge(evidence: Evidence) -> str | None:
    trial, messages = evidence.trial, []
    if (
        trial.parameters.get("degree") == 0
        or evidence.verdict == "no_signal"
        or not evidence.is_best
    ):
        return None
    trials = evidence.problem.trials
    alike = [t for t in trials if (t.family, t.penalty) == (trial.family, trial.penalty)]
    floors = NATURAL_FLOORS | {"degree": int(evidence.beats_the_mean)}  # degree 0 is the mean
    for name, floor in floors.items():
        if (own := trial.parameters.get(name)) is None:
            continue
        values = sorted({t.parameters[name] for t in alike})
        is_least, is_greatest = own == values[0] and own > floor, own == values[-1]
        if name == "degree" and is_greatest and _is_capped(evidence):
            continue
        would_bend_more = is_greatest == (name == "degree")
        if evidence.verdict == ("overfit" if would_bend_more else "underfit"):
            continue
        if len(values) > 1 and (is_least or is_greatest):
            beyond = _beyond(name, own, 1 if is_greatest else -1)
            messages.append(
                f"{name}={format_value(own)} is at the edge of the grid. Try"
                f" {'larger' if is_greatest else 'smaller'} values, such as {name}={beyond}."
            )
    return " ".join(messages) or None


def _is_capped(evidence: Evidence) -> bool:
    """Whether `max_terms` would lower the next degree, so that trying it changes nothing."""
    higher, problem = evidence.trial.replace(degree=evidence.trial.degree + 1), evidence.problem
    return problem.case.candidates.families[higher.family].adapt(higher, problem.shape) != higher


def _beyond(name: str, value: float, direction: int) -> str:
    if name == "degree":
        return f"{value + direction}"
    if name == "neighbors":
        return f"{int(value * 2.0**direction)}"
    return f"{value * (10.0 if name == 'lam' else 2.0) ** direction:.2g}".replace("e+", "e")


def gap_to_test(evidence: Evidence) -> str | None:
    """It only reports: nothing is selected or changed by it."""
    if evidence.test_mse is None or not evidence.problem.n_folds:
        return None
    test, val = evidence.test_mse.mean(), evidence.val_mse.mean()
    if not test > max(LARGE_GAP**2 * val, ROUNDING * np.mean(evidence.sample.y**2)):
        return None
    finding = f"The test RMSE, {test**0.5:.3g}, is far above the validation RMSE, {val**0.5:.3g}."
    if (row := _culprit(evidence)) is None:
        return (
            f"{finding} The test rows differ from the training rows, or validation was too kind."
            " Check the whole selection with nested=5."
        )
    x, y, _ = evidence.rows_at(np.array([row])).take()
    predicted = predict_with(evidence.fitted, evidence.problem, x)[0]
    t = int(abs(predicted - y[0]).argmax())
    finding += (
        f" Most of it comes from {evidence.name_cases([row])}, predicted as {predicted[t]:.3g}"
        f" for {y[0, t]:.3g}"
    )
    outside, seen = _outside_training(evidence, x[0]), evidence.sample.y[:, t]
    finding += f", where {outside}." if outside else "."
    is_wild = abs(predicted[t] - seen.mean()) > np.ptp(seen)
    is_straight = evidence.trial.parameters.get("degree") == 1
    if is_wild and not (is_straight and evidence.trial.target_transform == "none"):
        return (
            f"{finding} The model swings where it has no training rows;"
            " degree=1 target_transform=none strays less."
        )
    return f"{finding} Correct that row if it is wrong, or compare other splits with seed=0,1,2."


def _culprit(evidence: Evidence) -> int | None:
    """The test row that has over half of the squared error."""
    rows, parts = evidence.rows_at(evidence.problem.split.test), []
    if not is_smooth(evidence.trial) and len(rows) > MOST_ROWS_OF_A_SLOW_MODEL:
        return None
    for x, y, weights in rows.blocks(ROWS_PREDICTED_AT_ONCE):
        squares = np.sum((predict_with(evidence.fitted, evidence.problem, x) - y) ** 2, axis=1)
        parts.append(squares if weights is None else weights * squares)
    errors = np.concatenate(parts)
    return int(rows.index[errors.argmax()]) if errors.max() > errors.sum() / 2 else None


def _outside_training(evidence: Evidence, x: Array) -> str | None:
    """Words for the feature of this row that lies farthest outside the training rows' range."""
    rows, farthest, words = evidence.training, 0.0, None
    for name, feature in evidence.numeric.items():
        values, own = rows.data.x[rows.index, feature], x[feature]
        least, greatest = np.fmin.reduce(values), np.fmax.reduce(values)
        if (distance := max(least - own, own - greatest) / (greatest - least)) > farthest:
            farthest = distance
            words = f"'{name}' is {own:.4g}, against {least:.4g} to {greatest:.4g} in training"
    return words
