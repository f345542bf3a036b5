"""The two federated models as one: the classifier raises the alerts, and the autoencoder adds its opinion."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.detector import Detector

_AUTOENCODER = "autoencoder"


@dataclass(frozen=True, eq=False)
class FederatedDetector(Detector):
    """It holds no rows: `background` is invented; `reference`, `benign` and `trained_keys` are empty."""

    anomaly: AnomalyDetector | None = None

    @property
    def kind(self) -> Literal["federated"]:
        return "federated"

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        assert self.anomaly
        opinion = self.anomaly.score(rows).select("anomaly_score", anomaly_alert="alert")
        return super().score(rows).hstack(opinion)

    def save(self, folder: Path) -> None:
        assert self.anomaly
        super().save(folder)
        self.anomaly.save(folder / _AUTOENCODER)

    @classmethod
    def load(cls, folder: Path) -> Detector:
        return replace(super().load(folder), anomaly=AnomalyDetector.load(folder / _AUTOENCODER))  # type: ignore[call-arg]
