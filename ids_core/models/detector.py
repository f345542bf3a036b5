"""A trained classifier with all that it needs to score raw rows, saved in formats that run no code."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ValidationError
from safetensors.numpy import load_file, save_file

from ids_core.errors import InputError
from ids_core.features.encoding import Encoder
from ids_core.features.fingerprints import row_keys
from ids_core.models.calibration import Calibration
from ids_core.models.cores import map_blocks
from ids_core.models.network import Network
from ids_core.models.recipes import Pool
from ids_core.models.stack import MEMBERS, Stack
from ids_core.models.thresholds import decide
from ids_core.sources.schema import Column, Schema

Kind = Literal["stack", "dnn", "federated"]

_DESCRIPTION = "detector.json"
_ARRAYS = "rows.safetensors"
_NETWORK = "network.safetensors"
_BLOCK_ROWS = 4096


class _Description(BaseModel):
    version: Literal[1] = 1
    kind: Kind
    source_schema: Schema
    classes: list[str]
    columns: tuple[Column, ...]
    categories: dict[str, list[str]]
    excluded: dict[str, str]
    calibration: Calibration
    threshold: float
    class_thresholds: list[float] | None
    pool: Pool | None
    sha256: dict[str, str]


@dataclass(frozen=True, eq=False)
class Detector:
    """`background`, `reference` and `benign` are real training rows, as raw matrices."""

    schema: Schema
    classes: list[str]
    encoder: Encoder
    excluded: dict[str, str]
    model: Stack | Network
    calibration: Calibration
    threshold: float
    class_thresholds: list[float] | None
    background: np.ndarray
    reference: np.ndarray
    benign: np.ndarray
    trained_keys: np.ndarray

    @property
    def kind(self) -> Kind:
        return "stack" if isinstance(self.model, Stack) else "dnn"

    @property
    def network(self) -> Network:
        return self.model.members.network if isinstance(self.model, Stack) else self.model

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        """Calibrated, as [rows, classes]. Uses as many cores as `torch.set_num_threads` allows."""
        blocks = np.array_split(matrix, len(matrix) // _BLOCK_ROWS + 1)
        return map_blocks(self._block_probabilities, blocks)

    def _block_probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.calibration.apply(self.model.logits(matrix))

    def member_probabilities(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        """Each member's own, before calibration. The stand-alone DNN has no members."""
        if not isinstance(self.model, Stack):
            return {}
        return dict(zip(MEMBERS, self.model.members.votes(matrix).swapaxes(0, 1), strict=True))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's predicted class, as a position in `classes`."""
        return decide(probabilities, self.class_thresholds)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.decide(self.probabilities(matrix))

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        probabilities = self.probabilities(self.encoder.matrix(rows))
        classes, attack = pl.Series(self.classes), 1 - probabilities[:, 0]
        return pl.DataFrame(
            {
                "predicted_label": classes.gather(self.decide(probabilities)),
                "attack_probability": attack,
                "alert": attack >= self.threshold,
                "attack_label": classes.gather(1 + probabilities[:, 1:].argmax(axis=1)),
                "confidence": probabilities[:, 1:].max(axis=1),
            }
        )

    def has_seen(self, rows: pl.DataFrame) -> np.ndarray:
        """Which rows equal, in this model's own features, one that it learnt from or was calibrated on."""
        return np.isin(row_keys(rows, self.encoder.columns), self.trained_keys)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.network.save(folder / _NETWORK)
        if isinstance(self.model, Stack):
            self.model.save(folder)
        arrays = {name: getattr(self, name) for name in ("background", "reference", "benign", "trained_keys")}
        arrays |= {"low": self.encoder.low, "high": self.encoder.high}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / _ARRAYS)
        description = _Description(
            kind=self.kind,
            source_schema=self.schema,
            classes=self.classes,
            columns=self.encoder.columns,
            categories=self.encoder.categories,
            excluded=self.excluded,
            calibration=self.calibration,
            threshold=self.threshold,
            class_thresholds=self.class_thresholds,
            pool=self.model.meta.pool if isinstance(self.model, Stack) else None,
            sha256={file.name: _digest(file) for file in sorted(folder.glob("*.safetensors"))},
        )
        (folder / _DESCRIPTION).write_text(description.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        try:
            saved = _Description.model_validate_json((folder / _DESCRIPTION).read_bytes())
        except ValidationError as error:
            raise InputError(
                folder / _DESCRIPTION, "damaged, or saved by a newer Nightshift; retrain or roll back"
            ) from error
        for name, digest in saved.sha256.items():
            if _digest(folder / name) != digest:
                raise InputError(folder / name, "changed since the model was saved; retrain or roll back")
        arrays, network = load_file(folder / _ARRAYS), Network.load(folder / _NETWORK)
        return cls(
            schema=saved.source_schema,
            classes=saved.classes,
            encoder=Encoder(saved.columns, saved.categories, arrays.pop("low"), arrays.pop("high")),
            excluded=saved.excluded,
            model=Stack.load(folder, network, saved.pool) if saved.kind == "stack" else network,
            calibration=saved.calibration,
            threshold=saved.threshold,
            class_thresholds=saved.class_thresholds,
            **arrays,
        )


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
