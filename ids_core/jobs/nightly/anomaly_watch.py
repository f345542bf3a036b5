"""The anomaly detector's part in the night: it scores beside the classifier, and its threshold moves on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl
from pydantic import BaseModel

from ids_core.errors import NightshiftError
from ids_core.jobs.release.champion import Champion, find_champion, load_champion
from ids_core.jobs.workspace import Workspace
from ids_core.models.adaptive import AdaptiveThreshold
from ids_core.sources.schema import ACTOR
from ids_core.storage import keys

if TYPE_CHECKING:
    from ids_core.models.anomaly import AnomalyDetector
    from ids_core.models.detector import Detector

_SAMPLED_ROWS = 2000  # of a batch


class ErrorSample(BaseModel):
    """Evenly spaced rows of a batch, for the adaptive threshold."""

    hosts: list[str | None] = []
    errors: list[float] = []

    def add(self, rows: pl.DataFrame, errors: pl.Series, batch_rows: int) -> None:
        every = batch_rows // _SAMPLED_ROWS + 1
        self.hosts += rows[ACTOR].gather_every(every).to_list()
        self.errors += errors.gather_every(every).round(5).to_list()


@dataclass(frozen=True)
class Watch:
    """A source's anomaly champion. Its detector has tonight's threshold."""

    champion: Champion
    state: AdaptiveThreshold
    key: str

    @property
    def detector(self) -> "AnomalyDetector":
        return cast("AnomalyDetector", self.champion.detector)

    def __str__(self) -> str:
        threshold, trained = self.detector.error_threshold, self.state.trained
        moved = f", raised from {trained:.3f} by drift" if round(threshold, 3) > round(trained, 3) else ""
        return (
            f"{self.champion.name} v{self.champion.version} at an error threshold of {threshold:.3f}{moved}"
        )

    def move_on(self, ws: Workspace, day: date, samples: Sequence[ErrorSample]) -> None:
        """Call once the night's incidents are stored, so that a retry scores as the first attempt did."""
        hosts = pl.Series([host for sample in samples for host in sample.hosts], dtype=pl.String)
        errors = np.array([error for sample in samples for error in sample.errors])
        ws.store.write_record(self.key, self.state.after(day, hosts, errors, ws.settings.anomaly))


def open_watch(ws: Workspace, source: str, loaded: Champion) -> Watch | None:
    """`loaded` is the source's first champion. Where that is the anomaly detector, it runs in any case."""
    alone = loaded.detector.kind == "anomaly"
    if not (alone or (ws.settings.anomaly.enabled and find_champion(ws, source, "anomaly"))):
        return None
    champion = loaded if alone else load_champion(ws, source, "anomaly")
    detector = cast("AnomalyDetector", champion.detector)
    key = keys.source(source, f"thresholds/{keys.content_id(champion.version, champion.run_id)}.json")
    state = AdaptiveThreshold(trained=detector.error_threshold, usual=detector.usual_error)
    # A lost or damaged state starts again from the trained threshold, which errs towards alerts.
    with suppress(FileNotFoundError, NightshiftError):
        state = ws.store.read_record(key, AdaptiveThreshold)
    tonight = replace(detector, error_threshold=state.threshold(ws.settings.anomaly))
    return Watch(replace(champion, detector=cast("Detector", tonight)), state, key)
