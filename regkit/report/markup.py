"""Sentences and tables as Markdown or LaTeX, in which users' text stays text."""

from collections.abc import Iterable, Iterator

from regkit.report.blocks import Grid
from regkit.support.text import literal_markdown, tidy

_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: "{" + mark + "}" for mark in "[]*"},  # after \\, these would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
_NAME_COLUMNS = 2  # a table starts with the data set and the method, and numbers follow


def as_markdown(blocks: Iterable[str | Grid]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield literal_markdown(tidy(block))
        else:
            header, *rows = ([literal_markdown(tidy(cell)) for cell in row] for row in block)
            rule = ["---"] * _NAME_COLUMNS + ["---:"] * (len(header) - _NAME_COLUMNS)
            yield from (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        yield ""


def as_latex(blocks: Iterable[str | Grid]) -> Iterator[str]:
    """A `tabular` that needs no package. Sentences are comments, for the caption."""
    for block in blocks:
        if isinstance(block, str):
            yield f"% {tidy(block)}"
            continue
        header, *rows = (
            " & ".join(tidy(cell).translate(_LATEX) for cell in row) + r" \\" for row in block
        )
        alignment = "l" * _NAME_COLUMNS + "r" * (len(block[0]) - _NAME_COLUMNS)
        yield rf"\begin{{tabular}}{{{alignment}}}"
        yield from (r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}")
