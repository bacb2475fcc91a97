"""The selected models in a sweep's folder."""

import json
from pathlib import Path

from regkit.errors import RegkitError
from regkit.models import stored
from regkit.models.fitted import Model
from regkit.store.config import DamagedFile, refuse_newer


def model_file(problem: int, problems: int) -> str:
    return "model.json" if problems == 1 else f"model_{problem}.json"


def read_model(path: Path) -> Model:
    try:
        saved = json.loads(path.read_bytes())
        refuse_newer(saved["format"], stored.FORMAT, path)
        return stored.from_json(saved)
    except RegkitError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        if (path.parent / "config.yaml").exists():
            raise DamagedFile(path, path.parent) from None
        raise RegkitError(
            f"{path} is not a readable model ({error}). Copy it again from its sweep's folder."
        ) from None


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
    """The file of each problem that selected a trial, if summary.json tells."""
    try:
        problems = json.loads((folder / "summary.json").read_bytes())["problems"]
        numbers = [problem["number"] for problem in problems if problem["selected"] is not None]
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    return {number: model_file(number, len(problems)) for number in numbers}
