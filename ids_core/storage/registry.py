"""Model versions in MLflow. Its alias `champion` is the only pointer to the model in use."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ids_core.errors import StorageError

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
MODEL_FOLDER = "model"
_EXPERIMENT = "nightshift"
_SQLITE = "sqlite:///"
_PAGE = 1000

# MLflow's own tables. Importing MLflow to read them takes longer than scoring a day's flows.
_VERSIONS = """
    SELECT version, creation_time, run_id, source,
        (SELECT json_group_object(key, value) FROM model_version_tags AS t
            WHERE (t.workspace, t.name, t.version) = (v.workspace, v.name, v.version)),
        EXISTS (SELECT 1 FROM registered_model_aliases AS a
            WHERE (a.workspace, a.name, a.version, a.alias) = (v.workspace, v.name, v.version, :alias))
    FROM model_versions AS v
    WHERE name = :name AND current_stage != 'Deleted_Internal'
"""


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    created_at: datetime
    mlflow_run: str
    files: str  # the address of its run's artifacts
    tags: Mapping[str, str]
    champion: bool

    def __str__(self) -> str:
        return f"{self.name} version {self.number}"


@dataclass(frozen=True)
class TrainingData:
    """The rows behind a version, as MLflow shows them among a run's inputs."""

    name: str
    digest: str
    address: str
    rows: int


def quiet_mlflow() -> None:
    """Call before importing MLflow, which reads most of these switches only once."""
    os.environ.setdefault("MLFLOW_CONFIGURE_LOGGING", "false")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "true")
    # Or it copies the lock file of whatever project the working directory holds into the model.
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
    # Its default of seven takes four minutes to say that a server is away.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    logging.getLogger("mlflow").setLevel(logging.ERROR)


class Registry:
    """`artifacts` is the folder for the files of an embedded registry; a server keeps its own."""

    def __init__(self, uri: str, artifacts: Path | None = None) -> None:
        self.uri, self._artifacts = uri, artifacts

    def versions(self, name: str) -> list[Version]:
        """Oldest first."""
        rows = self._read_sqlite(name) if self.uri.startswith(_SQLITE) else self._read_client(name)
        found = (
            Version(
                name=name,
                number=int(number),
                created_at=datetime.fromtimestamp(created / 1000, UTC),
                mlflow_run=run,
                files=source.removesuffix(f"/{MODEL_FOLDER}"),
                tags=tags,
                champion=bool(champion),
            )
            for number, created, run, source, tags, champion in rows
        )
        return sorted(found, key=lambda version: version.number)

    def champion(self, name: str) -> Version | None:
        return next((version for version in self.versions(name) if version.champion), None)

    def add(
        self,
        name: str,
        folder: Path,
        tags: Mapping[str, str],
        parameters: Mapping[str, object],
        metrics: Mapping[str, float],
        data: Sequence[TrainingData] = (),
    ) -> Version:
        """Logs a folder as a run, and registers its `model` subfolder. The version is made last."""
        with self._talking() as client:
            from mlflow.entities import Dataset, DatasetInput, Metric, Param

            lasting = {key: value for key, value in tags.items() if key != "status"}
            run = client.create_run(self._experiment(client), tags=lasting, run_name=name).info
            now = int(time.time() * 1000)
            client.log_batch(
                run.run_id,
                metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
                params=[Param(key, str(value)) for key, value in parameters.items()],
            )
            datasets = (
                Dataset(
                    name=each.name,
                    digest=each.digest,
                    source_type="s3" if each.address.startswith("s3://") else "local",
                    source=json.dumps({"uri": each.address}),
                    profile=json.dumps({"num_rows": each.rows}),
                )
                for each in data
            )
            client.log_inputs(run.run_id, [DatasetInput(dataset) for dataset in datasets])
            client.log_artifacts(run.run_id, str(folder))
            client.set_terminated(run.run_id)
            if not _registered(client, name):
                client.create_registered_model(name)
            source = f"{run.artifact_uri}/{MODEL_FOLDER}"
            number = int(client.create_model_version(name, source, run.run_id, tags=dict(tags)).version)
        return next(version for version in self.versions(name) if version.number == number)

    def tag(self, version: Version, key: str, value: str) -> None:
        with self._talking() as client:
            client.set_model_version_tag(version.name, str(version.number), key, value)

    def set_champion(self, version: Version) -> None:
        with self._talking() as client:
            client.set_registered_model_alias(version.name, CHAMPION, str(version.number))

    def address(self, version: Version, path: str) -> str:
        """Where a person finds one of a version's files: a local path, or an address that MLflow knows."""
        parts = urlsplit(version.files)
        if parts.scheme == "file":
            return str(Path(url2pathname(parts.path), path))
        return f"{version.files}/{path}"

    @contextmanager
    def reading(self, version: Version, path: str) -> Iterator[Path]:
        """A file or folder of a version, on the local disk for as long as the block lasts."""
        if self.uri.startswith(_SQLITE) and Path(address := self.address(version, path)).is_absolute():
            yield Path(address)
            return
        with TemporaryDirectory() as folder:
            with self._talking() as client:
                downloaded = client.download_artifacts(version.mlflow_run, path, folder)
            yield Path(downloaded)

    def _read_sqlite(self, name: str) -> list[tuple]:
        file = Path(self.uri.removeprefix(_SQLITE)).absolute()
        if not file.exists():
            return []
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=60)) as database:
                rows = database.execute(_VERSIONS, {"name": name, "alias": CHAMPION}).fetchall()
        except sqlite3.Error:
            # Tables that are half made, or of another release: MLflow knows what to do with them.
            return self._read_client(name)
        return [(*row, json.loads(tags), champion) for *row, tags, champion in rows]

    def _read_client(self, name: str) -> list[tuple]:
        with self._talking() as client:
            if not (model := _registered(client, name)):
                return []
            champion, token = str(model.aliases.get(CHAMPION)), None
            found: list[Any] = []
            while True:
                page = client.search_model_versions(f"name = '{name}'", _PAGE, page_token=token)
                found += page
                if not (token := page.token):
                    break
        return [
            (v.version, v.creation_timestamp, v.run_id, v.source, v.tags, str(v.version) == champion)
            for v in found
        ]

    def _experiment(self, client: "MlflowClient") -> str:
        if experiment := client.get_experiment_by_name(_EXPERIMENT):
            return experiment.experiment_id
        return client.create_experiment(_EXPERIMENT, self._artifacts.as_uri() if self._artifacts else None)

    @cached_property
    def _client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(self.uri, self.uri)

    @contextmanager
    def _talking(self) -> Iterator["MlflowClient"]:
        quiet_mlflow()
        from mlflow.exceptions import MlflowException
        from requests import RequestException
        from sqlalchemy.exc import SQLAlchemyError

        try:
            yield self._client
        except (MlflowException, RequestException, SQLAlchemyError) as error:
            # MLflow repeats the address in its messages, password included.
            login = urlsplit(self.uri).netloc.rpartition("@")[0]
            message = f"MLflow at {self.uri}: {str(error).partition(chr(10))[0]}"
            raise StorageError(message.replace(f"{login}@", "") if login else message) from None


def _registered(client: "MlflowClient", name: str) -> Any:
    from mlflow.exceptions import MlflowException

    try:
        return client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
