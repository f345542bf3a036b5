"""The settings and stores that every job works in. Each is opened when first used."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from ids_core.settings import Settings, load_settings
from ids_core.storage.folder import FolderStore
from ids_core.storage.objects import ObjectStore

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from ids_core.storage.registry import Registry


class Workspace:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        # Logs and reports say where a network is weak, so a new home is its owner's alone.
        self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)

    @cached_property
    def store(self) -> ObjectStore:
        address = self.settings.store or "store"
        if address.startswith("s3://"):
            from ids_core.storage.s3 import S3Store

            return S3Store(address, self.settings.s3_endpoint)
        return FolderStore(self.settings.path(address))

    @cached_property
    def database(self) -> "Engine":
        from ids_core.storage.database import open_database

        given = self.settings.database
        return open_database(given.get_secret_value() if given else self.sqlite("nightshift.db"))

    @cached_property
    def registry(self) -> "Registry":
        from ids_core.storage.registry import Registry

        if given := self.settings.mlflow_uri:
            return Registry(given.get_secret_value())
        return Registry(self.sqlite("mlflow.db"), artifacts=self.settings.path("mlflow-artifacts"))

    @property
    def threads(self) -> int:
        """The cores that a job may use."""
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.settings.threads or allowed or 1

    def sqlite(self, file: str) -> str:
        return f"sqlite:///{self.settings.path(file)}"
