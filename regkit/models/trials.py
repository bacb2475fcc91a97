"""From swept values to trials. Each family is multiplied only by the parameters that it reads."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from regkit.config import limits
from regkit.config.parameters import PARAMETERS
from regkit.config.schema import is_own_parameter, is_parameter
from regkit.config.setting import Setting
from regkit.config.trial import Trial
from regkit.config.values import Interval
from regkit.data.dataset import Dataset
from regkit.errors import RegkitError, listing, suggestion
from regkit.models.base import ModelFamily
from regkit.models.polynomial.family import PolynomialFamily
from regkit.models.registry import family_of, registered_families
from regkit.models.spline import SplineFamily
from regkit.models.transformed import TransformedFamily, has_transform
from regkit.support.arrays import Array

Grid = Mapping[str, Sequence[Any]]  # validated values; a setting that is not swept has one


_READ_UNDER = {
    **dict.fromkeys(["knots", "pairs"], "basis=spline"),
    **dict.fromkeys(["degree", "scaling", "center"], "basis=polynomial"),
    **dict.fromkeys(["fit_intercept", "penalize_intercept"], "solver=normal basis=polynomial"),
    **dict.fromkeys(["stop_size", "patience"], "solver=gd stop=validation"),
    "l1_ratio": "penalty=elastic_net",
    "basis": "solver=normal",
}


@dataclass
class Candidates:
    """The trials that compete in a problem, their families, and notes on what was asked for."""

    trials: list[Trial] = field(default_factory=list)
    families: dict[str, ModelFamily] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)  # what was given as solver, by family
    notes: list[str] = field(default_factory=list)
    _transformed: dict[tuple[str, str], ModelFamily] = field(default_factory=dict)

    def family(self, trial: Trial) -> ModelFamily:
        family, transform = self.families[trial.family], trial.target_transform
        if transform == "none":
            return family
        if (key := (trial.family, transform)) not in self._transformed:
            self._transformed[key] = TransformedFamily(family, transform)
        return self._transformed[key]

    def possible_for(
        self, dataset: Dataset, fitted_rows: Callable[[], Array]
    ) -> tuple[list[Trial], list[str]]:
        """The trials whose transform every fitted target has, and notes on the others."""
        trials, notes = self.trials, []
        for transform in sorted({trial.target_transform for trial in trials} - {"none"}):
            rows = np.sort(fitted_rows())
            y = dataset.observations.y[rows]
            if len(bad := np.argwhere(~has_transform(y, transform))):
                row, target = bad[0]
                why = (
                    f"{dataset.name}, row {dataset.row_numbers[rows[row]]}:"
                    f" '{dataset.recipe.targets[target]}' is {y[row, target]:g}, which has no"
                    f" {'logarithm' if transform == 'log' else 'square root'}"
                )
                if not (trials := [t for t in trials if t.target_transform != transform]):
                    raise RegkitError(f"{why}. Correct the row, or set target_transform=none.")
                notes.append(f"Skipped target_transform={transform}. {why}.")
        return trials, notes


def candidates_of(
    grids: Sequence[Grid], n_trials: int | None = None, seed: int = 0, strict: bool = True
) -> Candidates:
    """`n_trials` values are drawn from each interval, and `seed` fixes them."""
    found = Candidates()
    # A typed setting is laid over each of a study's grids, and need not suit them all.
    is_lone = len(grids) == 1
    asked = [request for grid in grids for request in _requests(found, grid, is_lone)]
    unfit = [(f, penalty) for _, f, penalty, _ in asked if penalty and penalty not in f.penalties]
    read: set[str] = set()
    for grid, family, penalty, lams in asked:
        if (family, penalty) in unfit:
            if family.penalties:
                continue
            penalty, lams = None, [None]  # a family without penalties, such as knn, runs once
        values = _values_read(family, {**grid, "penalty": [penalty], "lam": lams})
        read.update(values)
        found.trials += _expand(family, values, n_trials, seed, len(found.trials))
    found.trials = list(dict.fromkeys(found.trials))
    if not found.trials and found.notes:
        raise RegkitError(f"No trial is left. {found.notes[0]}")
    found.notes = list(dict.fromkeys(found.notes))
    found.notes += _explain_unfit(unfit, found.trials, is_lone)
    found.notes += _explain_unread(grids, read, found.families, strict and is_lone)
    if n_trials and not any(map(_has_intervals, grids)):
        raise RegkitError("n_trials draws from intervals, and no setting is an interval(LOW,HIGH).")
    return found


def _has_intervals(grid: Grid) -> bool:
    return any(isinstance(value, Interval) for values in grid.values() for value in values)


def refuse_too_many_trials(count: int) -> None:
    if count > limits.TRIALS:
        raise RegkitError(
            f"The sweep has at least {count:,} trials; the limit is {limits.TRIALS:,}."
            " Sweep fewer values."
        )


def _requests(
    found: Candidates, grid: Grid, is_lone: bool
) -> Iterator[tuple[Grid, ModelFamily, str | None, list[Any]]]:
    """Each family that a grid asks for, with a penalty and that one's values of λ."""
    bases = grid.get("basis", ["polynomial"])
    for choice, basis in product(grid.get("solver", ["auto"]), bases):
        if basis == "spline" and isinstance(choice, str) and choice in ("auto", "normal"):
            family = found.families.setdefault(SplineFamily.name, SplineFamily())
            found.choices[family.name] = choice
            # It has one kind of penalty, and without a λ it finds its own.
            for lam in grid.get("lam", [None]):
                own = None if lam is None else "ridge"
                yield {**grid, "basis": [basis]}, family, own, [lam]
            if "polynomial" not in bases and set(grid.get("penalty", ())) - {None, "ridge"}:
                if is_lone:
                    raise RegkitError("basis=spline has a penalty of its own. Leave penalty out.")
                found.notes.append("basis=spline has a penalty of its own, and reads no other.")
            continue
        for penalty, lams in _objectives(grid).items():
            family = _family(found, choice, penalty)
            if basis == "polynomial" or not isinstance(family, PolynomialFamily):
                yield {**grid, "basis": [basis]}, family, penalty, lams
            elif "polynomial" in bases or not is_lone:
                found.notes.append(f"Skipped solver={family.name} with basis=spline.")
            else:
                raise RegkitError(
                    f"solver={family.name} cannot fit basis=spline. Use solver=normal."
                )


def _family(found: Candidates, choice: Any, penalty: str | None) -> ModelFamily:
    if isinstance(choice, str) and choice == "auto":
        choice = "normal" if penalty in (None, "ridge") else "cd"
    for name, known in found.choices.items():
        if name != SplineFamily.name and (known is choice or known == choice):
            return found.families[name]
    family, number = family_of(choice), 1
    name = family.name
    while family.name in found.families:  # as with two instances of one class
        family.name = f"{name}_{(number := number + 1)}"
    found.families[family.name], found.choices[family.name] = family, choice
    return family


def _objectives(grid: Grid) -> dict[str | None, list[Any]]:
    """The values of λ under each penalty, where None is least squares."""
    penalties, lams = grid.get("penalty", [None]), grid.get("lam", [None])
    if any(penalties):
        lams = ["auto" if lam is None else lam for lam in lams]
        return {penalty: lams if penalty else [None] for penalty in penalties}
    numbers = [lam for lam in lams if lam is not None]
    plain: dict[str | None, list[Any]] = {None: [None]} if len(numbers) < len(lams) else {}
    return plain | ({"ridge": numbers} if numbers else {})


def _values_read(family: ModelFamily, grid: Grid) -> dict[str, tuple[Setting, Sequence[Any]]]:
    """The family's parameters in the order of their columns, each with the values to try."""
    objective = ["penalty", "lam", *(["l1_ratio"] if grid["penalty"] == ["elastic_net"] else [])]
    shared = {s.name for s in family.parameters if PARAMETERS.get(s.name) is s}
    shared.update(objective, ["target_transform"])
    if "validation" not in grid.get("stop", ()):
        shared -= {"stop_size", "patience"}
    if isinstance(family, PolynomialFamily | SplineFamily):
        shared.add("basis")
    declared = [s for name, s in PARAMETERS.items() if name in shared]
    values = {s.name: (s, grid.get(s.name, [s.default])) for s in declared}

    own = {s.name: s for s in family.parameters if PARAMETERS.get(s.name) is not s}
    for name in grid:
        solver, _, parameter = name.partition(".")
        if solver == family.name and parameter and parameter not in own:
            if not (setting := family.own_parameter(parameter)):
                hint = suggestion(parameter, own) if own else "It has none of its own."
                raise RegkitError(f"{family.name} has no parameter '{parameter}'. {hint}")
            own[parameter] = setting
    for parameter, setting in own.items():
        setting = replace(setting, name=f"{family.name}.{parameter}")
        given = grid.get(setting.name, [setting.default])
        checked = [v if isinstance(v, Interval) else setting.validate(v) for v in given]
        values[setting.name] = setting, checked
    return values


def _expand(
    family: ModelFamily,
    values: dict[str, tuple[Setting, Sequence[Any]]],
    n_trials: int | None,
    seed: int,
    so_far: int,
) -> Iterator[Trial]:
    """Every combination. One that holds intervals stands for `n_trials` joint draws from them."""
    solver = "normal" if isinstance(family, SplineFamily) else family.name
    names, lists = ["solver", *values], [[solver], *(own for _, own in values.values())]
    is_drawn = any(isinstance(value, Interval) for own in lists for value in own)
    refuse_too_many_trials(so_far + prod(map(len, lists)) * ((is_drawn and n_trials) or 1))
    for combination in product(*lists):
        parameters = dict(zip(names, combination, strict=True))
        if not is_drawn:
            yield Trial(family.name, parameters)
            continue
        draws = {
            name: _draw(values[name][0], value, n_trials, seed)
            for name, value in parameters.items()
            if isinstance(value, Interval)
        }
        for drawn in zip(*draws.values(), strict=True) if draws else [()]:
            yield Trial(family.name, parameters | dict(zip(draws, drawn, strict=True)))


def _draw(setting: Setting, interval: Interval, count: int | None, seed: int) -> list[Any]:
    if count is None:
        raise RegkitError(
            f"{setting.name}={interval} needs n_trials, the number of values to draw."
        )
    # Each setting has a stream of its own, so that adding another changes none of its draws.
    shares = np.random.default_rng([seed, 5, zlib.crc32(setting.name.encode())]).random(count)
    is_integer = interval.integer or setting.kind.number_type is int
    low, high = (interval.low, interval.high + 1) if is_integer else (interval.low, interval.high)
    draws = low * (high / low) ** shares if interval.log else low + (high - low) * shares
    # Four digits are easy to retype.
    rounded = [int(np.floor(v)) if is_integer else float(f"{v:.4g}") for v in draws]
    ends = (
        (int(np.ceil(interval.low)), int(interval.high)) if is_integer else (low * 1.0, high * 1.0)
    )
    return [setting.validate(min(max(value, ends[0]), ends[1])) for value in rounded]


def _explain_unfit(
    unfit: list[tuple[ModelFamily, str]], trials: list[Trial], is_lone: bool
) -> Iterator[str]:
    """A pair that cannot work is skipped, as long as its solver and its penalty still take part."""
    for family, penalty in dict.fromkeys(unfit):
        takes_part = any(trial.family == family.name for trial in trials)
        is_unused = all(trial.penalty != penalty for trial in trials)
        if not takes_part or (is_unused and is_lone):
            able = [n for n, other in registered_families().items() if penalty in other.penalties]
            is_outside = family.name not in registered_families()
            raise RegkitError(
                f"solver={family.name} cannot take penalty={penalty}, or its lam. These can:"
                f" {listing(able)}."
                + (f" Write its own parameters as {family.name}.PARAM." if is_outside else "")
            )
        if family.penalties or is_unused:
            yield f"Skipped solver={family.name} with penalty={penalty}."


def _explain_unread(
    grids: Sequence[Grid], read: set[str], families: Mapping[str, ModelFamily], strict: bool
) -> Iterator[str]:
    """No setting that was given is ignored in silence."""
    unread = {
        name: (grid, values)
        for grid in grids
        for name, values in grid.items()
        if is_parameter(name) and name not in read and name != "solver"
    }
    for name, (grid, values) in unread.items():
        if is_own_parameter(name):
            hint = suggestion(name.partition(".")[0], families)
            raise RegkitError(f"{name} is for a solver that this sweep does not have. {hint}")
        if list(values) == [PARAMETERS[name].default]:
            continue
        readers = [n for n, f in registered_families().items() if PARAMETERS[name] in f.parameters]
        remedy = _READ_UNDER.get(name) or f"solver={readers[0]}"
        if strict and len(values) > 1 and list(grid.get("solver", ["auto"])) == ["auto"]:
            raise RegkitError(f"{name} is swept, but no trial reads it. Add {remedy}.")
        yield f"No trial reads {name}. It applies to {remedy}."
