"""Where the YAML files are: in the user's --config-path and --config-dir, then in the package."""

from dataclasses import dataclass
from pathlib import Path

from regkit.config.paths import HOME
from regkit.errors import RegkitError

SHIPPED = HOME / "conf"
MAIN_GROUPS = ("dataset", "solver", "experiment")


@dataclass(frozen=True)
class Library:
    """A group is a folder such as `solver/`, and its options are the YAML files in it."""

    folders: tuple[Path, ...] = ()  # the user's; of two files of one name, the first is taken
    primary: str = "config"  # the file that a composition starts from
    config_folder: Path = SHIPPED  # has the config.yaml that counts

    @classmethod
    def of(
        cls,
        config_dir: Path | None,
        config_path: Path | None = None,
        config_name: str | None = None,
    ) -> "Library":
        for flag, folder in (("--config-dir", config_dir), ("--config-path", config_path)):
            if folder and not folder.is_dir():
                raise RegkitError(f"{flag} {folder} is not a folder.")
        folders = tuple(folder for folder in (config_path, config_dir) if folder)
        primary = (config_name or "config").removesuffix(".yaml").removesuffix(".yml")
        # As in Hydra, --config-dir alone adds options and leaves the primary config as it is.
        asked = folders if config_name == primary == "config" else [config_path]
        own = (folder for folder in asked if folder and "config" in _files_in(folder))
        library = cls(folders, primary, next(own, SHIPPED))
        if not library.find(primary):
            raise RegkitError(
                f"--config-name {config_name}: there is no {primary}.yaml. Name its folder with"
                " --config-dir."
            )
        return library

    @property
    def studies(self) -> dict[str, Path]:
        return self.options("experiment")

    @property
    def own_groups(self) -> list[str]:
        """The groups that the user has added."""
        names = {path.name for folder in self.folders for path in folder.iterdir() if path.is_dir()}
        return sorted(n for n in names - {*MAIN_GROUPS, "experiments", "conf"} if self.options(n))

    def options(self, group: str) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for folder in reversed(self.folders_of(group)):
            found |= _files_in(folder)
        return found

    def find(self, config_path: str) -> Path | None:
        """The file behind a name such as `solver/gd`."""
        if config_path == "config":
            return _files_in(self.config_folder)["config"]
        group, _, option = config_path.rpartition("/")
        return self.options(group).get(option)

    def folders_of(self, group: str) -> list[Path]:
        """The user's folder may be laid out as a checkout is, with conf/ and experiments/."""
        first, _, rest = group.partition("/")
        in_checkout = Path("experiments", rest) if first == "experiment" else Path("conf", group)
        own = [folder / place for folder in self.folders for place in (group, in_checkout)]
        return [folder for folder in (*own, HOME / in_checkout) if folder.is_dir()]


def _files_in(folder: Path) -> dict[str, Path]:
    paths = sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")])
    return {path.stem: path for path in paths}
