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
      --config-dir DIR            Add the YAML files in DIR/dataset/ and DIR/experiment/.
      --cfg job                   Print the settings, and run nothing.
  regkit studies                  List the studies.
  regkit ui [--port N]            Open MLflow's UI on the latest sweep.
  regkit predict FOLDER FILE      Write the selected model's predictions as CSV.
      --interval 0.9              Add prediction intervals.
      --problem N                 Choose among the sweep's problems.
  regkit rerun FOLDER             Run a sweep again, and compare the numbers.
  regkit resume FOLDER            Finish a sweep that was interrupted.
      --trust                     Let these three import the plugins and classes that FOLDER names.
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
    yield _item("Data sets", ", ".join(library.datasets), 13)[2:]
    yield _item("Studies", ", ".join(library.studies), 13)[2:]


def study_lines(library: Library) -> Iterator[str]:
    from regkit.cli.compose import read_yaml

    for name, path in library.studies.items():
        yield _item(name, str(read_yaml(path).get("description", "")), 20)
    yield "\nRun one with: regkit experiment=NAME"


def _item(name: str, meaning: str, indent: int) -> str:
    first = f"  {name} ".ljust(indent)
    return (
        textwrap.fill(meaning, 100, initial_indent=first, subsequent_indent=" " * indent) or first
    )
