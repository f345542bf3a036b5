"""A training run as it is stored: its snapshot of the rows, and the candidates fitted to them."""

import shutil
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from ids_core.errors import NightshiftError
from ids_core.features.splits import Part
from ids_core.jobs.workspace import Workspace
from ids_core.models.recipes import Recipe
from ids_core.robustness.records import Hardening
from ids_core.settings.robustness import RobustnessSettings
from ids_core.sources.schema import Column, Schema
from ids_core.storage import keys

if TYPE_CHECKING:
    from ids_core.models.detector import Detector

MODELS = ("stack", "dnn")


class Run(BaseModel):
    """`labels` counts each class in all the history, and `rows` in each part of the sample."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    source: str
    id: str
    recipe: str
    seed: int
    models: list[str]
    folds: int
    batches: list[str]
    simulated: bool
    verdict_rows: int
    source_schema: Schema
    features: tuple[Column, ...]
    excluded: dict[str, str]
    classes: list[str]
    labels: dict[str, int]
    rows: dict[Part, dict[str, int]]
    plan: Recipe
    robustness: RobustnessSettings

    def key(self, file: str) -> str:
        return keys.run(self.source, self.id, file)


class Fit(BaseModel):
    """A candidate's manifest. `seconds` includes the stack's folds.

    `background_scores` are its probabilities on its own background before it was saved, flattened.
    """

    version: Literal[1] = 1
    seconds: float
    background_scores: list[float]
    hardening: Hardening | None = None


def load_run(ws: Workspace, source: str, run_id: str) -> Run:
    key = keys.run(source, run_id, keys.MANIFEST)
    if not ws.store.exists(key):
        raise NightshiftError(f"source {source} has no training run {run_id}; train again")
    return ws.store.read_record(key, Run)


def read_part(ws: Workspace, run: Run, part: Part) -> pl.DataFrame:
    with ws.store.reading(run.key(f"{part}.parquet")) as path:
        return pl.read_parquet(path, glob=False)


def is_fitted(ws: Workspace, run: Run, model: str) -> bool:
    return ws.store.exists(run.key(f"{model}/fit.json"))


def load_fit(ws: Workspace, run: Run, model: str) -> Fit:
    return ws.store.read_record(run.key(f"{model}/fit.json"), Fit)


def save_candidate(ws: Workspace, run: Run, detector: "Detector", fit: Fit) -> None:
    with TemporaryDirectory() as folder:
        detector.save(Path(folder))
        for file in Path(folder).iterdir():
            with ws.store.writing(run.key(f"{detector.kind}/detector/{file.name}")) as path:
                shutil.copyfile(file, path)
    ws.store.write_record(run.key(f"{detector.kind}/fit.json"), fit)


def load_candidate(ws: Workspace, run: Run, model: str) -> "Detector":
    from ids_core.models.detector import Detector

    if not is_fitted(ws, run, model):
        raise NightshiftError(f"run {run.id} of source {run.source} has no fitted {model}; train again")
    with TemporaryDirectory() as folder:
        for key in ws.store.keys(run.key(f"{model}/detector")):
            with ws.store.reading(key) as path:
                shutil.copyfile(path, Path(folder, PurePosixPath(key).name))
        return Detector.load(Path(folder))
