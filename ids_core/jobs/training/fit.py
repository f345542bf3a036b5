"""Fits a run's folds and its candidates. Each step stores its result, and does nothing if that is there."""

import time

import numpy as np
import torch
from safetensors.numpy import load, save
from threadpoolctl import threadpool_limits

from ids_core.jobs.training.fitter import Fitter
from ids_core.jobs.training.runs import Fit, Run, is_fitted, read_part, save_candidate
from ids_core.jobs.training.training_set import TrainingSet
from ids_core.jobs.workspace import Workspace


def fit_fold(ws: Workspace, run: Run, fold: int) -> None:
    """Stores the members' votes on the rows of one fold, if the run has a stack."""
    if "stack" in run.models and not ws.store.exists(_fold_key(run, fold)):
        fold_result(ws, run, fold)


def fit_model(ws: Workspace, run: Run, model: str) -> None:
    """Stores the calibrated candidate. The stack fits any of its folds that is still missing."""
    if is_fitted(ws, run, model):
        return
    folds = [fold_result(ws, run, fold) for fold in range(run.folds)] if model == "stack" else []
    start, fitter = time.perf_counter(), open_fitter(ws, run)
    with threadpool_limits(ws.threads):
        detector, hardening = fitter.stack([fold["votes"] for fold in folds]) if folds else fitter.dnn()
    seconds = time.perf_counter() - start + sum(fold["seconds"].item() for fold in folds)
    scores = detector.probabilities(detector.background).ravel().tolist()
    save_candidate(ws, run, detector, Fit(seconds=seconds, background_scores=scores, hardening=hardening))


def open_fitter(ws: Workspace, run: Run) -> Fitter:
    torch.set_num_threads(ws.threads)
    training = TrainingSet(run, read_part(ws, run, "train"))
    return Fitter(training, read_part(ws, run, "calibration"), ws.threads)


def fold_result(ws: Workspace, run: Run, fold: int) -> dict[str, np.ndarray]:
    """The `votes` of members that did not learn from the fold, and the `seconds` that they took."""
    if not ws.store.exists(_fold_key(run, fold)):
        start = time.perf_counter()
        with threadpool_limits(ws.threads):
            votes = open_fitter(ws, run).fold_votes(fold)
        seconds = np.array(time.perf_counter() - start)
        ws.store.write(_fold_key(run, fold), save({"votes": votes, "seconds": seconds}))
    return load(ws.store.read(_fold_key(run, fold)))


def _fold_key(run: Run, fold: int) -> str:
    return run.key(f"folds/{fold}.safetensors")
