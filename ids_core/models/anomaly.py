"""The anomaly detector: autoencoders and a threshold, which score, save and load as a `Detector` does."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from ids_core.errors import InputError
from ids_core.features.encoding import Encoder
from ids_core.features.fingerprints import row_keys
from ids_core.features.windows import PADDING, sequence_order, sliding_windows
from ids_core.models.autoencoder import Autoencoder
from ids_core.models.cores import map_blocks
from ids_core.sources.schema import ANOMALY, BENIGN, Column, Schema

_DESCRIPTION = "anomaly.json"
_ARRAYS = "anomaly.safetensors"
_SAMPLES = ("background", "benign", "trained_keys")
_BLOCK_ROWS = 2048  # keeps a block's activations in the processor's cache
_STEEPNESS = 3


class _Description(BaseModel):
    version: Literal[1] = 1
    source_schema: Schema
    columns: tuple[Column, ...]
    categories: dict[str, list[str]]
    excluded: dict[str, str]
    shapes: list[tuple[int, int]]
    error_threshold: float
    usual_error: float


@dataclass(frozen=True, eq=False)
class AnomalyDetector:
    """An event's error is a mean over its columns and over the members, which all scale their inputs alike.

    Each row is read after its host's earlier events among the rows given. `usual_error` is what the adaptive
    threshold measures drift from. `background` and `benign` are raw matrices of normal rows.
    """

    kind: ClassVar[str] = "anomaly"
    classes: ClassVar[list[str]] = [BENIGN, ANOMALY]
    threshold: ClassVar[float] = 0.5  # of the attack probability, as a classifier's is

    schema: Schema
    encoder: Encoder
    excluded: dict[str, str]
    members: tuple[Autoencoder, ...]
    error_threshold: float
    usual_error: float
    background: np.ndarray
    benign: np.ndarray
    trained_keys: np.ndarray

    @property
    def reference(self) -> np.ndarray:
        return self.benign

    def errors(self, rows: pl.DataFrame) -> np.ndarray:
        order, errors = sequence_order(rows)[0], np.empty(len(rows))
        errors[order] = self._errors(self.encoder.matrix(rows), sliding_windows(rows)[order])
        return errors

    def confidence(self, errors: np.ndarray) -> np.ndarray:
        """One half at the threshold, and nearer to one the wider the margin. It is no calibrated chance."""
        odds = (errors / self.error_threshold) ** _STEEPNESS
        return odds / (1 + odds)

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        errors = self.errors(rows)
        confidence = self.confidence(errors)
        alert = confidence >= self.threshold
        return pl.DataFrame(
            {
                "predicted_label": pl.Series(self.classes).gather(alert.astype(np.uint32)),
                "attack_probability": confidence,
                "alert": alert,
                "attack_label": pl.repeat(ANOMALY, len(rows), eager=True),
                "confidence": confidence,
                "anomaly_score": errors,
            }
        )

    def errors_after(self, earlier: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The error of each row of a raw matrix, were it the event that follows those in `earlier`."""
        windows = np.tile(np.arange(len(earlier) + 1), (len(matrix), 1))
        windows[:, -1] += np.arange(len(matrix))
        return self._errors(np.concatenate([earlier, matrix], dtype=np.float32), windows)

    def expected(self, window: np.ndarray) -> np.ndarray:
        """A raw window's last event as it is rebuilt: the members' median in each column."""
        outputs, _ = self._outputs(window, np.arange(len(window))[None])
        rebuilt = [member.expected(output) for member, output in zip(self.members, outputs, strict=True)]
        return torch.cat(rebuilt).median(dim=0).values.numpy()

    def has_seen(self, rows: pl.DataFrame) -> np.ndarray:
        return np.isin(row_keys(rows, self.encoder.columns), self.trained_keys)

    def _errors(self, matrix: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Quickest when windows that overlap lie together."""

        def of_block(block: np.ndarray) -> np.ndarray:
            outputs, scaled = self._outputs(matrix, block)
            errors = [
                member.errors(output, scaled) for member, output in zip(self.members, outputs, strict=True)
            ]
            return torch.stack(errors).mean(dim=(0, 2)).double().numpy()

        if not len(windows):
            return np.zeros(0)
        return map_blocks(of_block, np.array_split(windows, len(windows) // _BLOCK_ROWS + 1))

    @torch.no_grad()
    def _outputs(self, matrix: np.ndarray, windows: np.ndarray) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Each member's output for each window's last event, and that event scaled.

        An event is scaled and squeezed once, however many windows it is in.
        """
        needed, places = np.unique(windows, return_inverse=True)
        scaled = self.members[0].scaled(torch.from_numpy(matrix[needed]))
        last = np.arange(len(windows)), (windows != PADDING).sum(axis=1) - 1
        outputs = [
            member.rebuild(member.revise(member.squeeze(scaled)[places])[last]) for member in self.members
        ]
        return outputs, scaled[places[last]]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {name: getattr(self, name) for name in _SAMPLES}
        arrays |= {"low": self.encoder.low, "high": self.encoder.high}
        arrays |= {name: t.numpy() for name, t in torch.nn.ModuleList(self.members).state_dict().items()}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / _ARRAYS)
        description = _Description(
            source_schema=self.schema,
            columns=self.encoder.columns,
            categories=self.encoder.categories,
            excluded=self.excluded,
            shapes=[(member.hidden, member.code) for member in self.members],
            error_threshold=self.error_threshold,
            usual_error=self.usual_error,
        )
        (folder / _DESCRIPTION).write_text(description.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            saved = _Description.model_validate_json((folder / _DESCRIPTION).read_bytes())
            arrays = load_file(folder / _ARRAYS)
        except (ValidationError, SafetensorError) as error:
            raise InputError(
                folder, "damaged, or saved by a newer Nightshift; retrain or roll back"
            ) from error
        encoder = Encoder(saved.columns, saved.categories, arrays.pop("low"), arrays.pop("high"))
        samples = {name: arrays.pop(name) for name in _SAMPLES}
        members = tuple(Autoencoder(category_sizes(encoder), *shape) for shape in saved.shapes)
        together = torch.nn.ModuleList(members).eval().requires_grad_(False)
        together.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        return cls(
            schema=saved.source_schema,
            encoder=encoder,
            excluded=saved.excluded,
            members=members,
            error_threshold=saved.error_threshold,
            usual_error=saved.usual_error,
            **samples,
        )


def category_sizes(encoder: Encoder) -> list[int | None]:
    return [len(encoder.categories[c.name]) if c.kind == "category" else None for c in encoder.columns]
