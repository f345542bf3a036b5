"""SHAP values for every row of a user's file."""

import polars as pl

from ids_core.explain.anomaly import explain_events
from ids_core.explain.detector import explain
from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.detector import Detector
from ids_core.sources.schema import REJECTED, ROW

_OWN_COLUMNS = ("row", "predicted_label", "base_value", "output")


def explain_rows(detector: Detector | AnomalyDetector, rows: pl.DataFrame) -> pl.DataFrame:
    """A line for each row, on its predicted class or its error. A rejected row's holds only its number."""
    good = rows.filter(pl.col(REJECTED).is_null())
    if isinstance(detector, AnomalyDetector):
        targets = detector.score(good)["alert"].cast(pl.UInt32).to_numpy()
        explanation = explain_events(detector, good)
    else:
        matrix = detector.encoder.matrix(good)
        targets = detector.predict(matrix)
        explanation = explain(detector, matrix, targets)
    names = [f"{name} (feature)" if name in _OWN_COLUMNS else name for name in detector.encoder.names]
    own = good[ROW], pl.Series(detector.classes).gather(targets), explanation.base, explanation.output
    lines = pl.DataFrame(dict(zip([*_OWN_COLUMNS, *names], [*own, *explanation.values.T], strict=True)))
    return rows.select(row=ROW).join(lines, on="row", how="left", maintain_order="left")
