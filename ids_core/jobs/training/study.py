"""A study: screens learners, compares treatments of imbalance, and searches the DNN's settings.

Its steps need only the snapshot, so they can run in any order, or side by side.
"""

from collections.abc import Callable

import numpy as np

from ids_core.errors import NightshiftError
from ids_core.jobs.intake.sources import choose_source
from ids_core.jobs.training.adoption import Adopted, adopt
from ids_core.jobs.training.runs import Run, load_run, read_part
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.training.study_record import Findings, PairedTest, Scores, Study
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys

LEARNERS = ("catboost", "cnn", "tabnet", "mlp")  # beside the stack's three members
TREATMENTS = ("plain", "inverse-frequency", "focal", "smote")
STEPS = ("stack", *LEARNERS, *TREATMENTS, "search")


def start_study(
    ws: Workspace, source: str | None = None, recipe: str = "default", seed: int | None = None
) -> Run:
    rows = ws.settings.training.study_rows
    return take_snapshot(ws, choose_source(ws, source), recipe=recipe, seed=seed, max_rows=rows)


def run_step(ws: Workspace, source: str, run_id: str, step: str) -> None:
    run = load_run(ws, source, run_id)
    if not ws.store.exists(key := _key(ws, run, f"{step}.json")):
        ws.store.write_record(key, _experiment(ws, run, step))


def finish_study(ws: Workspace, source: str, run_id: str) -> Study:
    run = load_run(ws, source, run_id)
    steps = [ws.store.read_record(_key(ws, run, f"{step}.json"), Findings) for step in STEPS]
    learners = {name: folds for step in steps for name, folds in step.learners.items()}
    treatments = [treatment for step in steps for treatment in step.treatments]
    trials = [trial for step in steps for trial in step.trials]
    # The nightly DNN takes a loss, not SMOTE. Of equals, the first and plainest wins.
    best = max((each for each in treatments if each.name != "smote"), key=lambda each: each.scores.macro_f1)
    found = Study(
        source=source,
        id=_study_id(ws, run),
        recipe=run.recipe,
        rows=sum(run.rows["train"].values()),
        simulated=run.simulated,
        learners=learners,
        stack_against={
            name: paired_test(learners["stack"], learners[name]) for name in learners if name != "stack"
        },
        treatments=treatments,
        trials=trials,
        dnn=min(trials, key=lambda trial: trial.loss).recipe.model_copy(update={"loss": best.name}),
        class_thresholds=best.class_thresholds,
        record=ws.store.url(_key(ws, run, keys.MANIFEST)),
    )
    ws.store.write_record(_key(ws, run, keys.MANIFEST), found)
    return found


def study(
    ws: Workspace,
    source: str | None = None,
    recipe: str = "default",
    seed: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Study:
    """The steps of the `ids_study` DAG, in order."""
    run = start_study(ws, source, recipe, seed)
    for number, step in enumerate(STEPS, start=1):
        progress(f"Step {number} of {len(STEPS)}: {step}")
        run_step(ws, run.source, run.id, step)
    return finish_study(ws, run.source, run.id)


def adopt_study(ws: Workspace, found: Study, actor: str) -> None:
    """From now on the source's DNN is trained with what the study found. It must still pass the gate."""
    require_adoptable(found.recipe)
    changes = {"dnn": found.dnn.model_dump(mode="json"), "class_thresholds": found.class_thresholds}
    adopt(ws, found.source, Adopted(study=found.id, changes=changes), actor)


def require_adoptable(recipe: str) -> None:
    if recipe != "default":
        raise NightshiftError(
            "only a study of the default recipe can be adopted, since the nightly run uses that"
        )


def paired_test(stack: list[Scores], other: list[Scores]) -> PairedTest:
    from scipy.stats import wilcoxon

    pairs = ((ours.macro_auc, theirs.macro_auc) for ours, theirs in zip(stack, other, strict=True))
    gains = np.array([ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None])
    if not gains.any():
        return PairedTest(difference=0, folds_won=0, statistic=0, p_value=1)
    statistic, p_value = wilcoxon(gains[gains != 0])
    return PairedTest(
        difference=gains.mean(), folds_won=np.sum(gains > 0), statistic=statistic, p_value=p_value
    )


def _experiment(ws: Workspace, run: Run, step: str) -> Findings:
    from threadpoolctl import threadpool_limits

    from ids_core.jobs.training import experiments
    from ids_core.jobs.training.fit import fold_result, open_fitter

    fitter = open_fitter(ws, run)
    if not fitter.training.filled_folds:
        raise NightshiftError(f"source {run.source} has too few labelled rows to make folds; ingest more")
    with threadpool_limits(ws.threads):
        if step == "stack":
            return experiments.screen_stack(
                fitter, [fold_result(ws, run, k)["votes"] for k in range(run.folds)]
            )
        if step in LEARNERS:
            return experiments.screen_learner(fitter, step)
        if step in TREATMENTS:
            # Test rows judge the nightly models, so they choose nothing where there are calibration rows.
            judged = read_part(ws, run, "calibration" if run.rows["calibration"] else "test")
            return experiments.try_treatment(fitter, step, fitter.training.real(judged))
        return experiments.search(fitter, ws.settings.training.search_trials)


def _study_id(ws: Workspace, run: Run) -> str:
    return keys.content_id(run.id, ws.settings.training.search_trials)


def _key(ws: Workspace, run: Run, file: str) -> str:
    return keys.study(run.source, _study_id(ws, run), file)
