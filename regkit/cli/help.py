"""`--help` and `regkit studies`, from the schema and the studies' own descriptions."""

import textwrap
from collections.abc import Iterator

from regkit.cli.library import Library
from regkit.config.schema import SECTIONS
from regkit.config.values import format_exactly

USAGE = """\
regkit runs regression sweeps, and says which model to pick.

  regkit experiment=overfitting
  regkit -m dataset=houses.csv target=price 'degree=range(1,4)' 'lam=logspace(-6,2,20)'

Commands
  regkit [-m] NAME=VALUE ...      Run a trial or a sweep: 1,2,3 or range(0,10) or logspace(-6,2,20).
      --config-dir DIR            Add the files in DIR/dataset/, DIR/solver/ and DIR/experiment/.
      --config-name NAME          Start from DIR/NAME.yaml, in place of regkit's config.yaml.
      --config-path DIR           As --config-dir, and start from DIR/config.yaml.
      --cfg job                   Print the settings, and run nothing.
  regkit auto FILE target=COLUMN  Short for experiment=auto dataset=FILE target=COLUMN.
  regkit studies                  List the studies.
  regkit ui [--port N]            Open MLflow's UI on the latest sweep.
  regkit predict FOLDER FILE      Write the selected model's predictions as CSV.
      --interval 0.9              Add prediction intervals.
      --problem N                 Choose among the sweep's problems.
      --trial N                   Use this trial's model in place of the selected one.
  regkit compare FOLDER ...       Rank the sweeps' methods by their test errors.
      --format latex              Or text, markdown, csv.
      --figure FILE               By default outputs/comparison.png. Also .svg, .pdf, or none.
  regkit rerun FOLDER             Run a sweep again, and compare the numbers.
  regkit resume FOLDER            Finish a sweep that was interrupted.
      --trust                     Let predict, rerun and resume import the code that FOLDER names.
  regkit -sc install=bash         Print the script for tab completion, to pass to eval.

A solver's own parameter is NAME.PARAM, as in solver=boosting boosting.max_depth=2,4.
"""


def help_lines(library: Library) -> Iterator[str]:
    yield USAGE
    for section, entries in SECTIONS.items():
        yield str(section.__doc__)
        for entry in entries:
            default = "" if entry.default in (None, ()) else f"={format_exactly(entry.default)}"
            meaning = entry.meaning
            if entry.kind.expected.startswith("one of"):
                meaning += f" ({', '.join(entry.kind.words)})"
            yield _item(entry.name + default, meaning, 28)
        yield ""
    yield _item("Data sets", ", ".join(library.options("dataset")), 13)[2:]
    yield _item("Solvers", ", ".join(library.options("solver")), 13)[2:]
    yield _item("Studies", ", ".join(library.studies), 13)[2:]


def study_lines(library: Library) -> Iterator[str]:
    from regkit.cli.config_source import read_yaml

    for name, path in library.studies.items():
        yield _item(name, str(read_yaml(path).get("description", "")), 20)
    yield "\nRun one with: regkit experiment=NAME"


def _item(name: str, meaning: str, indent: int) -> str:
    first = f"  {name} ".ljust(indent)
    return (
        textwrap.fill(meaning, 100, initial_indent=first, subsequent_indent=" " * indent) or first
    )
