"""The selected models in a sweep's folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from regkit.errors import RegkitError
from regkit.models import stored
from regkit.models.delivered import Model
from regkit.store.config import DamagedFile, refuse_newer


def model_file(problem: int, problems: int) -> str:
    return "model.json" if problems == 1 else f"model_{problem}.json"


def read_model(path: Path, trust: bool = False) -> Model:
    """Without `trust`, it imports no code but regkit's and scikit-learn's."""
    saved = read_model_data(path)
    with _explain_damage(path):
        return stored.from_json(saved, str(path), trust)


def read_model_data(path: Path) -> dict[str, Any]:
    with _explain_damage(path):
        saved = dict(json.loads(path.read_bytes()))
        refuse_newer(saved["format"], stored.FORMAT, path)
    return saved


def stored_models(summary: dict[str, Any]) -> dict[int, str]:
    """Each problem's file, as summary.json tells."""
    problems = summary["problems"]
    selecting = [problem["number"] for problem in problems if problem["selected"] is not None]
    return {
        number: model_file(number, len(problems)) for number in summary.get("models", selecting)
    }


def find_model(place: Path, problem: int | None) -> Path:
    """`place` is a sweep's folder or a model's file."""
    if place.is_file():
        return place
    files = {path.stem.removeprefix("model_"): path for path in place.glob("model*.json")}
    if "model" in files and not problem:
        return files["model"]
    if str(problem) in files:
        return files[str(problem)]
    name = _expected_models(place).get(problem or 0)
    if name == "model.json" or (name and problem is not None):
        raise DamagedFile(place / name, place)
    if numbers := sorted(int(key) for key in files if key.isdigit()):
        raise RegkitError(
            f"{place} has a model for each of the problems {numbers[0]} to {numbers[-1]}. Choose"
            " one with --problem N; trials.csv has their settings."
        )
    raise RegkitError(
        f"{place} has no model.json. Name the folder of a finished sweep that selected a trial."
    )


def _expected_models(folder: Path) -> dict[int, str]:
    try:
        return stored_models(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return {}


@contextmanager
def _explain_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except RegkitError:
        raise
    except (OSError, ValueError, LookupError, TypeError, BadZipFile) as error:
        if (path.parent / "config.yaml").exists():
            raise DamagedFile(path, path.parent) from None
        raise RegkitError(
            f"{path} is not a readable model ({error}). Copy it again from its sweep's folder."
        ) from None
