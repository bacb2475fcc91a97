"""Where MLflow's store is."""

import hashlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote

from regkit.errors import RegkitError
from regkit.support.secrets import MASK, Url, redacted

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
        """The store that the user names in `tracking_uri` or the environment, or the default."""
        uri = setting or os.environ.get("MLFLOW_TRACKING_URI")
        if not uri:
            return cls.of_file(DEFAULT_FILE)
        if uri.lower() == "none":
            return None
        if file := sqlite_file(uri):
            return cls.of_file(file)
        if uri.partition(":")[0].partition("+")[0] not in _SCHEMES:
            shown = redacted(uri if "://" in uri else f"http://{uri}")
            raise RegkitError(
                f"tracking_uri={shown if '://' in uri else shown.removeprefix('http://')} is not"
                " an address of MLflow. Use sqlite:///FILE, http://HOST:PORT,"
                " postgresql://HOST/DATABASE or none."
            )
        return cls(str(_fill_password(Url.parse(uri))) if "://" in uri else uri)

    @classmethod
    def of_file(cls, path: Path) -> "Address":
        path = path.expanduser().resolve()
        return cls(_SQLITE + quote(path.as_posix(), safe="/:"), path)

    def __str__(self) -> str:
        if self.file or "://" not in self.uri:
            return str(self.file or self.uri)
        return str(Url.parse(self.uri)._replace(user=None, password=None, parameters=[]))

    @property
    def is_database(self) -> bool:
        return not self.uri.startswith(("http", "databricks"))

    def client_uri(self) -> str:
        """The address as the installed SQLAlchemy reads it."""
        if self.uri.startswith("postgresql://") and find_spec("psycopg"):
            # SQLAlchemy 2.0 would look for psycopg2.
            return self.uri.replace("postgresql", "postgresql+psycopg", 1)
        if not self.file:
            return self.uri
        from sqlalchemy import URL, make_url

        # SQLAlchemy 2.1 percent-decodes a path. 2.0 does not, and so ends it at any '?'.
        uri = str(URL.create("sqlite", database=self.file.as_posix()).render_as_string())
        if make_url(uri).database != self.file.as_posix():
            raise RegkitError(
                f"This SQLAlchemy cannot open {self.file}, which has a '?'. Upgrade it to 2.1."
            )
        return uri

    def artifact_location(self, experiment: str) -> str | None:
        """A server chooses its own."""
        if not self.is_database:
            return None
        root = (self.file or DEFAULT_FILE.resolve()).parent / ARTIFACTS
        return (root / artifact_folder(experiment)).as_uri()


def artifact_folder(experiment: str) -> str:
    """The name of an experiment's folder in mlartifacts/. MLflow would use its number."""
    return hashlib.sha256(experiment.encode()).hexdigest()[:12]


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE):
        return None
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))


def _fill_password(url: Url) -> Url:
    """A secret that is masked or left out comes from the environment.

    PostgreSQL's driver reads PGPASSWORD itself. MLflow reads MLFLOW_TRACKING_PASSWORD only beside
    MLFLOW_TRACKING_USERNAME, and not for a user in the address.
    """
    user = None if url.user == MASK else url.user
    password = None if url.password == MASK else url.password
    if user and not password and url.scheme.startswith("http"):
        password = quote(os.environ.get("MLFLOW_TRACKING_PASSWORD", ""), safe="") or password
    parameters = [p for p in url.parameters if not p.endswith(f"={MASK}")]
    return url._replace(user=user, password=password, parameters=parameters)
