"""Where data sets and studies are defined: in the package, and in the user's --config-dir."""

from dataclasses import dataclass
from pathlib import Path

from regkit.config.paths import HOME
from regkit.errors import RegkitError


@dataclass(frozen=True)
class Library:
    datasets: dict[str, Path]
    studies: dict[str, Path]

    @classmethod
    def of(cls, config_dir: Path | None) -> "Library":
        datasets, studies = [HOME / "conf" / "dataset"], [HOME / "experiments"]
        if config_dir:
            if not config_dir.is_dir():
                raise RegkitError(f"--config-dir {config_dir} is not a folder.")
            datasets += [config_dir / "conf" / "dataset", config_dir / "dataset"]
            studies += [config_dir / "experiments", config_dir / "experiment"]
        return cls(_by_name(datasets), _by_name(studies))


def _by_name(folders: list[Path]) -> dict[str, Path]:
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.y*ml"))}
