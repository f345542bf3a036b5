"""The evidence for an unknown anomaly: why its row was rebuilt badly, and what was expected in its place."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from ids_core.features.windows import PADDING, sliding_windows
from ids_core.jobs.nightly.anomaly_watch import Watch
from ids_core.jobs.nightly.evidence import CaseFile, Explained, lime_of
from ids_core.jobs.workspace import Workspace
from ids_core.triage.anomalies import incident_confidence
from ids_core.triage.evidence import Evidence, Margin
from ids_core.triage.incident import Incident
from ids_core.triage.signals import with_expected

EVENTS = "_events"  # a row's window, as a raw matrix in lists


def events_of(watch: Watch, chunk: pl.DataFrame, wanted: pl.Series) -> pl.Series:
    """EVENTS for the `wanted` rows of a chunk, as the detector saw them when it scored it."""
    windows = sliding_windows(chunk)[wanted.to_numpy()]
    matrices = [watch.detector.encoder.matrix(chunk[each[each != PADDING]]).tolist() for each in windows]
    return pl.Series(EVENTS, matrices, pl.List(pl.List(pl.Float32)))


def anomaly_evidence(
    ws: Workspace,
    watch: Watch,
    incidents: Sequence[Incident],
    rows: pl.DataFrame,
    progress: Callable[[str], None],
) -> list[Evidence]:
    """`rows` holds each incident's representative row, with EVENTS, in the incidents' order."""
    from ids_core.explain.anomaly import explain_event, second_opinion_on_event

    detector, case_file = watch.detector, CaseFile(ws, watch.champion)
    encoder = detector.encoder

    def evidence_of(incident: Incident, row: dict[str, Any]) -> Evidence:
        window = np.array(row[EVENTS], np.float32)
        explanation = explain_event(detector, window)
        shap, error = explanation.values[0], float(explanation.output[0])
        # The remainder's alerts have nothing to do with each other, so their number is no evidence.
        alerts = 1 if incident.shape == "scattered" else incident.alerts
        confidence = float(incident_confidence(np.array(incident.mean_confidence), np.array(alerts)))
        lime = lime_of(second_opinion_on_event(detector, window, shap), encoder.names)
        explained = Explained(confidence, confidence, shap, float(explanation.base[0]), error, lime=lime)
        evidence = case_file.evidence(incident, row, explained)
        expected = {
            name: encoder.categories[name][int(value)] if name in encoder.categories else value
            for name, value in zip(encoder.names, detector.expected(window).tolist(), strict=True)
        }
        return evidence.model_copy(
            update={
                "margin": Margin(error=round(error, 3), threshold=round(detector.error_threshold, 3)),
                "signals": tuple(with_expected(each, expected[each.feature]) for each in evidence.signals),
            }
        )

    progress(f"Explaining {len(incidents):,} unknown anomalies")
    return list(map(evidence_of, incidents, rows.iter_rows(named=True)))
