"""Where MLflow's store is."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from regkit.errors import RegkitError
from regkit.support.secrets import MASK, redacted, without_credentials

DEFAULT_FILE = Path("outputs", "mlflow.db")
ARTIFACTS = "mlartifacts"
_SQLITE = "sqlite:///"
_SCHEMES = ("http", "https", "postgresql", "mysql", "mssql", "databricks")


@dataclass(frozen=True, repr=False)
class Address:
    uri: str
    file: Path | None = None  # of an embedded store

    @classmethod
    def of(cls, setting: str | None) -> "Address | None":
        uri = setting or os.environ.get("MLFLOW_TRACKING_URI")
        if not uri:
            return cls.of_file(DEFAULT_FILE)
        if uri.lower() == "none":
            return None
        if uri.startswith(_SQLITE):
            return cls.of_file(Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0])))
        if uri.partition(":")[0].partition("+")[0] not in _SCHEMES:
            raise RegkitError(
                f"tracking_uri={redacted('://' + uri)[3:]} is not an address of MLflow. Use"
                " sqlite:///FILE, http://HOST:PORT, postgresql://HOST/DATABASE or none."
            )
        return cls(uri)

    @classmethod
    def of_file(cls, path: Path) -> "Address":
        path = path.expanduser().resolve()
        return cls(_SQLITE + quote(path.as_posix(), safe="/:"), path)

    @classmethod
    def recorded(cls, uri: str) -> "Address | None":
        """A folder keeps no password, but the environment may have it."""
        if MASK in uri:
            current = os.environ.get("MLFLOW_TRACKING_URI", "")
            uri = current if redacted(current) == uri else without_credentials(uri)
        return cls.of(uri)

    def __str__(self) -> str:
        return str(self.file or without_credentials(self.uri))

    @property
    def is_database(self) -> bool:
        return not self.uri.startswith(("http", "databricks"))

    def artifact_location(self, experiment: str) -> str | None:
        """A server chooses its own."""
        if not self.is_database:
            return None
        root = (self.file or DEFAULT_FILE.resolve()).parent / ARTIFACTS
        return (root / hashlib.sha256(experiment.encode()).hexdigest()[:12]).as_uri()
