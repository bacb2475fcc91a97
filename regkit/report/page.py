"""report.html: one page that needs no network and no other file."""

import base64
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Template
from markupsafe import Markup, escape

from regkit.report import answer, comparison
from regkit.report.figures.render import Picture
from regkit.results.sweep_result import SweepResult

MOST_ROWS = 2_000


def report(
    result: SweepResult,
    config: Mapping[str, Any],
    pictures: Sequence[Picture],
    figure_notes: Sequence[str],
) -> str:
    trials = answer.overview(result)
    ranked, names = trials[:MOST_ROWS], list(trials.columns.drop("selected"))

    def cell(name: str, value: object) -> str:
        exact = f' data-v="{value!r}"' if isinstance(value, float) and value == value else ""
        return f"<td{exact}>{escape(answer.cell(name, value))}"

    rows = ranked[names].astype(object).to_numpy().tolist()
    images = [
        (Path(p.file).suffix[1:], base64.b64encode(p.content).decode(), p.finding) for p in pictures
    ]
    page = Path(__file__).with_name("report.html.j2").read_text("utf-8")
    return str(
        Template(page, autoescape=True, trim_blocks=True).render(
            config=config,
            families=result.seed_groups,
            answer=answer,
            details=partial(answer.details, result),
            overall=list(comparison.on_sweep(result)),
            images=images,
            figure_notes=figure_notes,
            names=names,
            rows=zip(
                ranked.selected,
                (Markup("".join(map(cell, names, row))) for row in rows),
                strict=True,
            ),
            listed=len(rows),
            count=len(trials),
        )
    )
