"""Measures a candidate, its members and the yardstick on the run's test rows."""

import numpy as np
import polars as pl
import torch
from safetensors.numpy import load, save

from ids_core.evaluation.assessment import Assessment, predictions_of
from ids_core.evaluation.curves import trace_curves
from ids_core.evaluation.metrics import measure
from ids_core.evaluation.predictions import Predictions, class_codes
from ids_core.evaluation.yardstick import plain_xgboost
from ids_core.features.examples import Examples
from ids_core.features.splits import WEIGHT
from ids_core.jobs.training.runs import Run, load_candidate, read_part
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.sources.schema import LABEL
from ids_core.storage.database import exclusive


def assess(ws: Workspace, run: Run, model: str) -> Assessment:
    torch.set_num_threads(ws.threads)
    key = run.key(f"{model}/assessment.json")
    if ws.store.exists(key):
        return ws.store.read_record(key, Assessment)
    detector, rows = load_candidate(ws, run, model), read_part(ws, run, "test")
    matrix, labels, weights = detector.encoder.matrix(rows), rows[LABEL], rows[WEIGHT].to_numpy()
    said = predictions_of(detector, labels, detector.probabilities(matrix), weights)
    assessment = Assessment(
        metrics=measure(said),
        curves=trace_curves(said),
        members={
            name: measure(Predictions.of(detector.classes, labels, probabilities, weights=weights))
            for name, probabilities in detector.member_probabilities(matrix).items()
        },
        yardstick=measure(yardstick_predictions(ws, run, detector, rows)),
        threshold=detector.threshold,
        calibration=detector.calibration.method,
    )
    ws.store.write_record(key, assessment)
    return assessment


def yardstick_predictions(ws: Workspace, run: Run, detector: Detector, test: pl.DataFrame) -> Predictions:
    """The yardstick learns the candidates' training rows and features, once for all of a run's models."""
    key = run.key("yardstick.safetensors")
    with exclusive(ws.database, f"yardstick {run.source}"):
        if not ws.store.exists(key):
            rows, encode = read_part(ws, run, "train"), detector.encoder.matrix
            labels = class_codes(rows[LABEL], run.classes)
            learnt = Examples(encode(rows), labels, np.ones(len(rows)), len(run.classes))
            ws.store.write(key, save({"probabilities": plain_xgboost(learnt, encode(test), ws.threads)}))
    probabilities = load(ws.store.read(key))["probabilities"]
    return Predictions.of(run.classes, test[LABEL], probabilities, weights=test[WEIGHT].to_numpy())
