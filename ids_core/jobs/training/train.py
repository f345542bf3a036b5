"""Training from end to end: the steps of the `ids_retrain` DAG, in order, in one process."""

import time
from collections.abc import Callable, Sequence

from ids_core.errors import NightshiftError
from ids_core.jobs.intake.sources import choose_source, list_sources
from ids_core.jobs.release.versions import TrainResult, entered
from ids_core.jobs.training import anomaly
from ids_core.jobs.training.runs import MODELS, Run
from ids_core.jobs.training.snapshot import order_run, take_snapshot
from ids_core.jobs.workspace import Workspace


def due_sources(
    ws: Workspace,
    source: str | None = None,
    model: str | None = None,
    recipe: str = "default",
    seed: int | None = None,
    force: bool = False,
) -> dict[str, list[str]]:
    """The sources for which `train` would register a new classifier, and a new anomaly detector."""
    wants_anomaly = model == anomaly.MODEL or (model is None and recipe == "default")
    due = {
        "classifier": [],
        "anomaly": anomaly.sources_to_learn(ws, source, force, seed) if wants_anomaly else [],
    }
    if model != anomaly.MODEL:
        try:
            due["classifier"] = sources_to_retrain(
                ws, source, force, [model] if model else MODELS, recipe, seed
            )
        except NightshiftError:
            if not (source and wants_anomaly and anomaly.possible_order(ws, source, seed)):
                raise
    return due


def sources_to_retrain(
    ws: Workspace,
    source: str | None = None,
    force: bool = False,
    models: Sequence[str] = MODELS,
    recipe: str = "default",
    seed: int | None = None,
) -> list[str]:
    """The sources whose labels, verdicts or settings would give a model that is not yet registered.

    A source that cannot train a classifier is passed over, unless it was asked for by name.
    """
    due = []
    for name in [choose_source(ws, source)] if source else list_sources(ws):
        try:
            run_id = order_run(ws, name, recipe, seed).id
        except NightshiftError:
            if source:
                raise
            continue
        if force or not all(entered(ws, name, model, run_id) for model in models):
            due.append(name)
    return due


def train(
    ws: Workspace,
    source: str | None = None,
    model: str | None = None,
    recipe: str = "default",
    seed: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[TrainResult]:
    """Trains one model, or all that the source's data allow. The paper's recipe is for the classifiers."""
    source = choose_source(ws, source)
    if model == anomaly.MODEL:
        return [anomaly.train_anomaly(ws, source, seed, progress)]
    beside = model is None and recipe == "default" and anomaly.possible_order(ws, source, seed) is not None
    start = time.perf_counter()
    try:
        run = take_snapshot(ws, source, [model] if model else MODELS, recipe, seed, progress)
    except NightshiftError as error:
        if not beside:
            raise
        alone = anomaly.train_anomaly(ws, source, seed, progress)
        alone.reasons.append(f"no classifier was trained: {error}")
        return [alone]
    results = _train_classifiers(ws, run, time.perf_counter() - start, progress)
    return [*results, anomaly.train_anomaly(ws, source, seed, progress)] if beside else results


def _train_classifiers(
    ws: Workspace, run: Run, shared: float, progress: Callable[[str], None]
) -> list[TrainResult]:
    """Each result's total time includes the `shared` seconds of the snapshot."""
    results = []
    for kind in run.models:
        start = time.perf_counter()
        result = _train_model(ws, run, kind, progress)
        # A fit that an earlier attempt stored took none of this one's time.
        result.seconds.total = max(shared + time.perf_counter() - start, result.seconds.fit)
        results.append(result)
    return results


def _train_model(ws: Workspace, run: Run, model: str, progress: Callable[[str], None]) -> TrainResult:
    if existing := entered(ws, run.source, model, run.id):
        return existing
    progress("Loading the learners")
    from ids_core.jobs.release.assess import assess
    from ids_core.jobs.release.promotion import register
    from ids_core.jobs.release.stability import assess_robustness
    from ids_core.jobs.training.fit import fit_fold, fit_model

    for fold in range(run.folds if model == "stack" else 0):
        progress(f"stack: fitting fold {fold + 1} of {run.folds}")
        fit_fold(ws, run, fold)
    progress(f"{model}: fitting and calibrating")
    fit_model(ws, run, model)
    progress(f"{model}: measuring it and the yardstick")
    assess(ws, run, model)
    assess_robustness(ws, run, model, lambda step: progress(f"{model}: {step}"))
    progress(f"{model}: judging and registering")
    return register(ws, run, model)
