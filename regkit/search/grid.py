"""From swept settings to cases: the settings of one problem, with the trials that compete in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from operator import attrgetter
from typing import Any

from regkit.config import limits
from regkit.config.schema import SECTIONS, Columns, Source, Trial, Validation, section_of
from regkit.errors import RegkitError, listing
from regkit.solvers import REGISTRY, Solver, solver_named

Grid = Mapping[str, Sequence[Any]]  # checked values; a setting that is not swept has one
PROBLEM_SETTINGS = [s.name for section in (Source, Columns, Validation) for s in SECTIONS[section]]
TRIAL_SETTINGS = [s.name for s in SECTIONS[Trial]]
_settings_of = attrgetter(*TRIAL_SETTINGS)


@dataclass(frozen=True, eq=False)
class Case:
    source: Source
    columns: Columns
    validation: Validation
    trials: list[Trial]  # lam can still be auto
    experiment: str | None = None
    description: str | None = None
    figures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def cases_of(grids: Sequence[Grid]) -> list[Case]:
    cases: dict[tuple[Any, ...], Case] = {}
    count = 0
    for grid in grids:
        trials, notes = trials_of(grid)
        names = [name for name in PROBLEM_SETTINGS if name in grid]
        count += len(trials) * prod(len(grid[name]) for name in names)
        refuse_too_many_trials(count)
        study = {n: grid[n][0] for n in ("experiment", "description", "figures") if n in grid}
        for values in _combinations(grid, names):
            source, columns = section_of(Source, values), section_of(Columns, values)
            validation = section_of(Validation, values)
            case = Case(source, columns, validation, [], notes=tuple(notes), **study)
            key = case.experiment, source, columns, validation
            cases.setdefault(key, case).trials.extend(trials)
    return list(cases.values())


def trials_of(grid: Grid) -> tuple[list[Trial], list[str]]:
    """Each solver is multiplied only by the settings that it reads. Also gives notes."""
    lams = _objectives(grid.get("penalty", [None]), grid.get("lam", [None]))
    pairs, notes = _compatible(grid.get("solver", ["auto"]), list(lams))
    trials: list[Trial] = []
    for solver, penalty in pairs:
        own = {**grid, "solver": [solver.name], "penalty": [penalty], "lam": lams.get(penalty, [])}
        swept = [
            name for name in TRIAL_SETTINGS if name in own and name in read_by(solver, penalty)
        ]
        refuse_too_many_trials(len(trials) + prod(len(own[name]) for name in swept))
        trials += [Trial(**values) for values in _combinations(own, swept)]
    for trial in trials:
        if trial.center is True and (trial.penalize_intercept or not trial.fit_intercept):
            raise RegkitError("center=true needs an intercept that is fitted and not penalised.")
    return trials, notes


def read_by(solver: Solver, penalty: str | None) -> tuple[str, ...]:
    objective = {None: (), "elastic_net": ("penalty", "lam", "l1_ratio")}
    return "solver", *solver.reads, *objective.get(penalty, ("penalty", "lam"))


def by_setting(trials: Sequence[Trial]) -> dict[str, tuple[Any, ...]]:
    values = zip(*map(_settings_of, trials), strict=True)
    return dict(zip(TRIAL_SETTINGS, values, strict=True))


def distinct(trials: Sequence[Trial]) -> list[Trial]:
    return list({_settings_of(trial): trial for trial in trials}.values())


def refuse_too_many_trials(count: int) -> None:
    if count > limits.TRIALS:
        raise RegkitError(
            f"The sweep has at least {count:,} trials; the limit is {limits.TRIALS:,}."
            " Sweep fewer values."
        )


def _objectives(penalties: Sequence[Any], lams: Sequence[Any]) -> dict[str | None, list[Any]]:
    """The values of λ under each penalty, where None is least squares."""
    numbers = [lam for lam in lams if lam is not None]
    if any(penalties):
        return {penalty: ["auto" if lam is None else lam for lam in lams] for penalty in penalties}
    plain: dict[str | None, list[Any]] = {None: []} if len(numbers) < len(lams) else {}
    return plain | ({"ridge": numbers} if numbers else {})


def _compatible(
    names: Sequence[str], penalties: Sequence[str | None]
) -> tuple[list[tuple[Solver, str | None]], list[str]]:
    """A pair that cannot work is skipped, as long as its solver and its penalty still take part."""
    asked = [(_solver(name, penalty), penalty) for name in names for penalty in penalties]
    unfit = [(s, p) for s, p in asked if p and p not in s.penalties]
    # A solver without penalties, such as knn, does not read them and runs once.
    pairs = [
        (s, p if s.penalties else None) for s, p in asked if (s, p) not in unfit or not s.penalties
    ]
    for solver, penalty in unfit:
        if all(s is not solver for s, _ in pairs) or all(p != penalty for _, p in pairs):
            able = [name for name, other in REGISTRY.items() if penalty in other.penalties]
            raise RegkitError(
                f"solver={solver.name} cannot take penalty={penalty}. These can: {listing(able)}."
            )
    notes = [f"Skipped solver={s.name} with penalty={p}." for s, p in unfit if s.penalties]
    return list(dict.fromkeys(pairs)), notes


def _solver(name: str, penalty: str | None) -> Solver:
    if name == "auto":
        name = "normal" if penalty in (None, "ridge") else "cd"
    return solver_named(name)


def _combinations(grid: Grid, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    return (dict(zip(names, v, strict=True)) for v in product(*(grid[name] for name in names)))
