"""The stages of a sweep, in order: cross-validate, select, test, judge, deliver, check, exhibit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from regkit.analysis import advice, baselines, replay, selected
from regkit.analysis.exhibits import EXHIBITS, effects
from regkit.analysis.findings import FINDINGS
from regkit.analysis.jobs import Analysis, Failure, run_analyses
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.replay import Replays
from regkit.analysis.verdicts import with_verdicts
from regkit.config.schema import Run
from regkit.errors import RegkitError, suggestion
from regkit.models.delivered import Model
from regkit.results.schema import SCHEMAS, empty_table
from regkit.results.summary import summarise
from regkit.results.sweep_result import SweepResult
from regkit.results.tables import build_table
from regkit.search.cv_results import FoldResult
from regkit.search.executor import Checkpoint, cross_validate
from regkit.search.problem import Problem, with_outer
from regkit.search.selection import Scores, select
from regkit.support.lazy import lazy
from regkit.support.progress import activity


class Sweep:
    """Making one runs the first four stages. The others run when their results are asked for.

    `known` holds the results of an earlier, interrupted run, and `checkpoint` sees the new ones.
    """

    @activity("Fitting")
    def __init__(
        self,
        problems: Sequence[Problem],
        run: Run,
        known: Iterable[tuple[int, FoldResult]] = (),
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._run, self._problems = run, list(with_outer(problems))
        self._tables: dict[str, pd.DataFrame] = {}
        self._exhibits: dict[tuple[str, int], pd.DataFrame | Failure | None] = {}

        results = []
        for number, cv in enumerate(cross_validate(self._problems, run, known, checkpoint)):
            problem = self._problems[number]
            scores = Scores.of(problem, cv)
            results.append(ProblemResult(problem, number, cv, scores, select(problem, scores)))
        with activity("Scoring the test rows"):
            results = self._advance(results, selected.plan_evaluation, selected.with_evaluation)

        by_problem, first = {result.problem: result for result in results}, 0
        evaluated = []
        for problem in problems:
            nested = selected.nested_scores([by_problem[part] for part in problem.outer])
            evaluated.append(replace(by_problem[problem], first=first, nested=nested))
            first += len(problem.trials)
        with activity("Fitting the baselines"):
            evaluated = self._advance(evaluated, baselines.plan, baselines.with_baselines)
        with activity("Judging the trials"), np.errstate(all="ignore"):
            self._evaluated = [with_verdicts(result) for result in evaluated]

    def table(self, name: str) -> pd.DataFrame:
        if name in FINDINGS:
            return self._findings[0][name]
        if name not in self._tables:
            # The selected trial's coefficients are those of the model that is delivered.
            results = self._delivered if name == "coefficients" else self._evaluated
            with activity(f"Tabulating the {name}"), np.errstate(all="ignore"):
                self._tables[name] = build_table(name, results)
        return self._tables[name]

    def model(self, problem: int) -> Model | None:
        return self._delivered[problem].model

    @activity("Fitting the trial's model")
    def trial_model(self, trial: int) -> Model:
        """A usable trial's model, made just as if it had been selected."""
        problem = max(n for n, result in enumerate(self._evaluated) if result.first <= trial)
        result = self._evaluated[problem]
        if (index := trial - result.first) == result.selected:
            result = self._delivered[problem]
        else:
            results = [replace(result, selected=index, scored=None)]
            results = self._advance(results, selected.plan_evaluation, selected.with_evaluation)
            (result,) = self._advance(results, selected.plan_delivery, selected.with_delivery)
        if result.model is None:
            why = result.failures[0].removeprefix(selected.FAILED)
            raise RegkitError(f"The trial's model could not be made ({why}). Choose another trial.")
        return result.model

    @lazy
    @activity("Summing up")
    def result(self) -> SweepResult:
        """Without exhibits."""
        with np.errstate(all="ignore"):
            summaries = summarise(self._findings[1])
        models = {n: result.model for n, result in enumerate(self._delivered) if result.model}
        return SweepResult({name: self.table(name) for name in SCHEMAS}, summaries, models)

    def exhibit(self, name: str, problem: int) -> pd.DataFrame | None:
        if name not in EXHIBITS:
            raise RegkitError(f"There is no exhibit '{name}'. {suggestion(name, EXHIBITS)}")
        self._compute_exhibits([(name, problem)])
        if isinstance(found := self._exhibits[name, problem], Failure):
            raise RegkitError(f"The exhibit {name} could not be computed ({found.reason}).")
        return found

    def with_exhibits(self, result: SweepResult, wanted: Sequence[tuple[str, int]]) -> SweepResult:
        """`wanted` lists exhibits by name and problem."""
        self._compute_exhibits(wanted)
        found = {key: self._exhibits[key] for key in wanted}
        tables = {key: own for key, own in found.items() if isinstance(own, pd.DataFrame)}
        failures = {key: own.reason for key, own in found.items() if isinstance(own, Failure)}
        return replace(result, exhibits=tables, exhibit_failures=failures)

    def replays(self, problems: Sequence[int]) -> Replays:
        plans = [[replay.plan(self._evaluated[n], share=1 / len(problems))] for n in problems]
        return {n: own for n, (own,) in zip(problems, self._run_together(plans), strict=True)}

    @lazy
    @activity("Fitting the selected model")
    def _delivered(self) -> list[ProblemResult]:
        return self._advance(self._evaluated, selected.plan_delivery, selected.with_delivery)

    @lazy
    @activity("Measuring the effects")
    def _explained(self) -> list[ProblemResult]:
        return self._advance(self._delivered, effects.plan_for_words, effects.with_effects)

    @lazy
    @activity("Checking the data and the model")
    def _findings(self) -> tuple[dict[str, pd.DataFrame], list[ProblemResult]]:
        """The tables by name, and the problems with a note of each that failed."""
        results = self._advance(self._explained, advice.plan, advice.with_advice)
        keys = [(name, number) for name in FINDINGS for number in range(len(results))]
        plans = [FINDINGS[name](results[number]) for name, number in keys]
        frames: dict[str, list[pd.DataFrame]] = {name: [] for name in FINDINGS}
        for (name, number), parts in zip(keys, self._run_together(plans), strict=True):
            for part in parts:
                if isinstance(part, Failure):
                    note = f"Some of the table '{name}' could not be computed ({part.reason})."
                    failures = list(dict.fromkeys([*results[number].failures, note]))
                    results[number] = replace(results[number], failures=failures)
                elif part and len(frame := pd.DataFrame({"problem": number, **part})):
                    frames[name].append(frame)
        tables = {
            name: pd.concat(own, ignore_index=True) if own else empty_table(name)
            for name, own in frames.items()
        }
        for number, check in zip(tables["checks"].problem, tables["checks"].check, strict=True):
            results[number] = replace(results[number], faults=[*results[number].faults, check])
        return tables, results

    @activity("Computing the figures")
    def _compute_exhibits(self, wanted: Sequence[tuple[str, int]]) -> None:
        keys = [key for key in dict.fromkeys(wanted) if key not in self._exhibits]
        # Only the effects are those of the delivered model.
        stages = (self._explained if name == "effects" else self._evaluated for name, _ in keys)
        plans = [EXHIBITS[name](own[n]) for (name, n), own in zip(keys, stages, strict=True)]
        for key, parts in zip(keys, self._run_together(plans), strict=True):
            failures = [part for part in parts if isinstance(part, Failure)]
            frames = [pd.DataFrame(part) for part in parts if isinstance(part, dict)]
            table = pd.concat(frames, ignore_index=True) if frames else None
            self._exhibits[key] = failures[0] if failures else table

    def _advance(
        self,
        results: Sequence[ProblemResult],
        plan: Callable[[ProblemResult], list[Analysis]],
        finish: Callable[[ProblemResult, list[Any]], ProblemResult],
    ) -> list[ProblemResult]:
        """Take every problem through one stage."""
        outcomes = self._run_together([plan(result) for result in results])
        return [finish(result, own) for result, own in zip(results, outcomes, strict=True)]

    def _run_together(self, plans: Sequence[list[Analysis]]) -> list[list[Any]]:
        everything = [analysis for plan in plans for analysis in plan]
        outcomes = iter(run_analyses(self._problems, everything, self._run))
        return [list(islice(outcomes, len(plan))) for plan in plans]
