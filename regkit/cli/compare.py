"""`regkit compare`: one table and one figure of several sweeps' methods."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

from regkit.api import comparison_of
from regkit.errors import RegkitError
from regkit.report.blocks import as_lines
from regkit.report.comparison import on_comparison
from regkit.report.markup import as_latex, as_markdown
from regkit.results.comparison import Comparison
from regkit.store import sheets
from regkit.support.atomic import write_atomically

_LAYOUTS = {"text": as_lines, "markdown": as_markdown, "latex": as_latex}
_FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def compare(folders: Sequence[str], layout: str, figure: str) -> None:
    path = None if figure == "none" else Path(figure)
    if path and (path.suffix.lower() not in _FIGURE_SUFFIXES or path.is_dir()):
        raise RegkitError(f"--figure needs a .png, .svg or .pdf file, or none, and got '{figure}'.")
    comparison = comparison_of(folders)
    if path:
        _save_figure(comparison, path)
    if layout == "csv":
        sheets.write_table(comparison.table, stream := io.BytesIO())
        print(stream.getvalue().decode(), end="")
    else:
        print("\n".join(_LAYOUTS[layout](on_comparison(comparison))).rstrip())
    # A table that goes to a file would take its notes out of sight.
    for note in comparison.notes if layout in ("csv", "latex") else []:
        print(f"note: {note}", file=sys.stderr)
    if path:
        print(f"Figure: {path}", file=sys.stderr)


def _save_figure(comparison: Comparison, path: Path) -> None:
    from regkit.report.figures.fonts import describe_missing
    from regkit.report.figures.methods import draw_comparison
    from regkit.report.figures.style import styled

    with styled():
        figure = draw_comparison(comparison)
    try:
        with write_atomically(path) as stream:
            figure.save(stream, path.suffix[1:].lower())
    except OSError as error:
        raise RegkitError(
            f"Cannot write {path}: {error.strerror or error}. Name another file with --figure."
        ) from None
    for note in describe_missing(figure.undrawable):
        print(f"note: {note}", file=sys.stderr)
