"""Finding a registered model and loading it. On an embedded registry, none of this imports MLflow."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ValidationError

from ids_core.errors import InputError, NightshiftError
from ids_core.evaluation.verdict import GateVerdict
from ids_core.jobs.workspace import Workspace
from ids_core.robustness.records import Robustness
from ids_core.storage.registry import MODEL_FOLDER, Version

if TYPE_CHECKING:
    from ids_core.models.detector import Detector

# Where no model is named, the first of these that has a champion is used.
KINDS = ("stack", "dnn", "federated", "anomaly")
RECORD_FILE = "record.json"
CARD_FILE = "card.html"
DETECTOR_FOLDER = "detector"


class NoChampionError(NightshiftError):
    """The source has no model in use yet."""


class ModelRecord(BaseModel):
    """What is kept with every registered version, whatever its kind. `run_id` derives from its inputs."""

    version: Literal[1] = 1
    source: str
    model: str
    run_id: str
    recipe: str = "default"
    batches: list[str]
    simulated: bool
    features: list[str]
    excluded_features: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    fit_seconds: float
    metrics: dict[str, Any]
    verdict: GateVerdict
    robustness: Robustness | None = None

    def figures(self) -> dict[str, float]:
        """The plain numbers among its metrics and its robustness."""
        numbers = {name: value for name, value in self.metrics.items() if isinstance(value, int | float)}
        return numbers | (self.robustness.metrics() if self.robustness else {})


@dataclass(frozen=True)
class Champion:
    detector: "Detector"
    name: str
    version: int
    created_at: datetime
    robustness: Robustness | None
    run_id: str = ""
    batches: tuple[str, ...] = ()


def model_name(source: str, model: str) -> str:
    if model not in KINDS:
        raise NightshiftError(f"no model is named {model!r}; choose from {', '.join(KINDS)}")
    return f"{source}-{model}"


def find_champion(ws: Workspace, source: str, model: str | None = None) -> Version | None:
    """Loads no model."""
    champions = (ws.registry.champion(model_name(source, kind)) for kind in ([model] if model else KINDS))
    return next(filter(None, champions), None)


def find_version(ws: Workspace, source: str, model: str | None = None, number: int | None = None) -> Version:
    """The version with that number, or else the champion."""
    if number is None and (champion := find_champion(ws, source, model)):
        return champion
    registered = (ws.registry.versions(model_name(source, kind)) for kind in ([model] if model else KINDS))
    versions = next(filter(None, registered), None)
    if not versions:
        wanted = f"{model} model" if model else "model"
        raise NoChampionError(f"source {source} has no {wanted} yet; run `ids train --source {source}`")
    newest = versions[-1]
    if number is None:
        raise NoChampionError(
            f"{newest.name} has no champion; `ids models show {newest.number}` says why. "
            f"Use that version with --version {newest.number}, or promote it with `ids models promote`"
        )
    for version in versions:
        if version.number == number:
            return version
    raise NightshiftError(f"{newest.name} has no version {number}; the newest is {newest.number}")


def load_champion(
    ws: Workspace, source: str, model: str | None = None, version: int | None = None
) -> Champion:
    """The model in use, or the given version in its place."""
    found = find_version(ws, source, model, version)
    record = load_record(ws, found)
    return Champion(
        detector=load_detector(ws, found),
        name=found.name,
        version=found.number,
        created_at=found.created_at,
        robustness=record.robustness,
        run_id=record.run_id,
        batches=tuple(record.batches),
    )


def load_record(ws: Workspace, version: Version) -> ModelRecord:
    with ws.registry.reading(version, RECORD_FILE) as path:
        try:
            return ModelRecord.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError) as error:
            raise _damaged(version, path) from error


def load_detector(ws: Workspace, version: Version) -> "Detector":
    import torch

    torch.set_num_threads(ws.threads)
    with ws.registry.reading(version, f"{MODEL_FOLDER}/artifacts/{DETECTOR_FOLDER}") as folder:
        try:
            return open_detector(version.tags["model"], folder)
        except FileNotFoundError as error:
            raise _damaged(version, error.filename) from error


def open_detector(model: str, folder: Path) -> Any:
    """Reads what a model of this kind saved. The anomaly detector scores rows as a `Detector` does."""
    if model == "anomaly":
        from ids_core.models.anomaly import AnomalyDetector

        return AnomalyDetector.load(folder)
    if model == "federated":
        from ids_core.federated.detector import FederatedDetector

        return FederatedDetector.load(folder)
    from ids_core.models.detector import Detector

    return Detector.load(folder)


def _damaged(version: Version, file: object) -> InputError:
    return InputError(file, f"this file of {version} is missing or damaged; retrain or roll back")
