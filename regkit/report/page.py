"""report.html: one page that needs no network and no other file."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment
from markupsafe import Markup

from regkit.analysis.replay import Replays
from regkit.errors import counted
from regkit.report import answer, comparison
from regkit.report.blocks import Block
from regkit.report.explorer import MOST_TRIALS, explorer_data
from regkit.report.figures.render import Picture
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult
from regkit.support.numbers import readable

WEB = Path(__file__).with_name("web")
PIXELS_PER_INCH = 100  # of a figure on the page: two single ones then sit side by side
_OF_THE_MODEL = ("effects", "fit", "forecast", "residuals", "error_by_target", "paths")


class Section(NamedTuple):
    title: str
    blocks: list[Block]
    pictures: list[Picture]


class Group(NamedTuple):
    """Problems that differ only in their seed. `lesson` has the figures of a study."""

    title: str
    findings: list[str]
    lesson: list[Picture]
    sections: list[Section]
    data: Section


def report(
    result: SweepResult,
    config: Mapping[str, Any],
    pictures: Sequence[Picture],
    notes: Sequence[str],
    replays: Replays | None,
) -> str:
    """Without `replays`, the explorer has no charts."""
    across = [picture for picture in pictures if picture.problem is None]
    groups = []
    for family in result.seed_groups:
        own = {picture.name: picture for picture in pictures if picture.problem == family[0].number}
        groups.append(_group(result, family, own, family[0].number in (replays or {})))

    trials = answer.overview(result)
    listed, names = trials[:MOST_TRIALS], list(trials.columns.drop("selected"))
    environment = Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.from_string(_source("page.html.j2")).render(
        config=config,
        questions=dict.fromkeys(filter(None, (s.description for s in result.summaries))),
        overall=list(comparison.on_sweep(result)),
        across=across,
        groups=groups,
        notes=notes,
        names=names,
        rows=zip(listed.selected, _rows(listed[names]), strict=True),
        listed=len(listed),
        count=len(trials),
        explorer=explorer_data(result, listed.trial.to_numpy(), replays),
        pixels_per_inch=PIXELS_PER_INCH,
        source=lambda name: Markup(_source(name)),
        address_of=_address_of,
        readable=readable,
        counted=counted,
    )


def _group(
    result: SweepResult, family: Sequence[Summary], pictures: dict[str, Picture], is_explored: bool
) -> Group:
    summary = family[0]
    lesson = [] if summary.default_figures else list(pictures.values())
    of_model = [pictures[name] for name in _OF_THE_MODEL if name in pictures]
    # The explorer draws one seed's error curves itself.
    is_repeated = is_explored and len(family) == 1
    of_choice = [
        picture
        for name, picture in pictures.items()
        if name not in _OF_THE_MODEL
        and not (is_repeated and name.startswith(("error_by", "heatmap")))
    ]
    placed = {} if lesson else {answer.MODEL: of_model, answer.choice_title(summary): of_choice}
    *sections, data = [
        Section(title, blocks, placed.get(title, []))
        for title, blocks in answer.sections(result, summary, brief=False).items()
        if blocks or placed.get(title)
    ]
    findings = [*answer.findings(family), " ".join(answer.on_scores(summary))]
    return Group(summary.family, list(filter(None, findings)), lesson, sections, data)


def _rows(trials: pd.DataFrame) -> list[Markup]:
    """Each number also has its value, by which the column sorts."""

    def cell(name: str, value: object) -> str:
        exact = f' data-v="{value:.9g}"' if isinstance(value, float) and value == value else ""
        return f"<td{exact}>{escape(answer.cell(name, value))}"

    columns = ([cell(name, value) for value in trials[name].tolist()] for name in trials.columns)
    return [Markup("".join(row)) for row in zip(*columns, strict=True)]


def _source(name: str) -> str:
    return (WEB / name).read_text("utf-8")


def _address_of(picture: Picture) -> Markup:
    content = base64.b64encode(picture.content).decode()
    return Markup(f"data:image/{Path(picture.file).suffix[1:]};base64,{content}")
