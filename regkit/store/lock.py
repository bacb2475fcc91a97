"""Which folder a sweep gets: a new one, or the one in which the same sweep began."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from regkit.config.schema import Run
from regkit.errors import RegkitError, listing
from regkit.store.config import Config, differing_settings, dump_yaml, read_config
from regkit.store.folder import Folder
from regkit.support.text import file_name


@contextmanager
def lock_folder(run: Run, config: Config) -> Iterator[tuple[Folder, Config]]:
    """The locked folder, and its config: the first one, if this sweep was begun there before."""
    path = Path(run.output_dir).expanduser() if run.output_dir else None
    try:
        path = path or _create_folder(Path("outputs", file_name(str(run.name))))
        path.mkdir(parents=True, exist_ok=True)
        if not (path / "config.yaml").exists() and any(e.name[0] != "." for e in path.iterdir()):
            raise RegkitError(f"output_dir={path} already holds other files. Choose a new folder.")
        if (path / "config.yaml").exists():
            read_config(path)  # before a lock file appears in someone else's folder
        lock = FileLock(path / ".lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise RegkitError(
            f"Another regkit is working in {path}. Wait, or choose another output_dir."
        ) from None
    except OSError as error:
        raise RegkitError(
            f"Cannot write to {error.filename}: {error.strerror}. Choose another output_dir."
        ) from None
    try:
        if (path / "config.yaml").exists():
            config = _require_same_sweep(path, config)
        else:
            Folder(path).journal.unlink(missing_ok=True)  # nothing says whose results it holds
            config = config | {"folder": str(path.resolve())}
            Folder(path).write("config.yaml", dump_yaml(config))
        yield Folder(path), config
    finally:
        lock.release()


def _require_same_sweep(path: Path, config: Config) -> Config:
    first = read_config(path)
    remedy = "Nothing was overwritten. Choose another output_dir."
    if names := differing_settings(first, config):
        raise RegkitError(
            f"{path} holds a sweep with different settings ({listing(names)}). {remedy}"
        )
    if [data["sha256"] for data in first["data"]] != [data["sha256"] for data in config["data"]]:
        raise RegkitError(f"The data has changed since the sweep in {path} began. {remedy}")
    return first


def _create_folder(parent: Path) -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in count(1):
        try:
            (path := parent / (stamp if attempt == 1 else f"{stamp}_{attempt}")).mkdir(parents=True)
            break
        except FileExistsError:
            if not parent.is_dir():
                raise
    return path
