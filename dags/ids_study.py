"""
### Study

Run by hand. On one sample of a source's labelled history, screens seven learners on the same folds, compares
the treatments of class imbalance, and searches the DNN's settings. `conclude` logs where the findings are.
A study registers no model. With **Adopt**, later retrains use the DNN settings that it found, and the gate
still judges the result.

| What you see | What to do |
|---|---|
| `snapshot` failed | Its log says why: name the source, or ingest labelled rows of two classes or more |
| An `experiment` failed or timed out | Clear it; finished ones are not redone. Lower `training.study_rows` |
"""

import logging
from datetime import timedelta

from airflow.sdk import Param, dag, get_current_context, task

from ids_airflow.defaults import dag_defaults, source_param, workspace
from ids_airflow.training import recipe_param, seed_param

log = logging.getLogger(__name__)


@dag(
    schedule=None,
    params={
        "source": source_param("Leave empty where there is only one."),
        "recipe": recipe_param(),
        "seed": seed_param(),
        "adopt": Param(False, type="boolean", title="Adopt", description="Use the findings from now on."),
    },
    **dag_defaults(__doc__, task_timeout=timedelta(hours=6), run_timeout=timedelta(days=2)),
)
def ids_study() -> None:
    @task
    def snapshot() -> list[dict[str, str]]:
        from ids_core.jobs.training.study import STEPS, require_adoptable, start_study

        params = get_current_context()["params"]
        if params["adopt"]:
            require_adoptable(params["recipe"])
        run = start_study(workspace(), params["source"], params["recipe"], params["seed"])
        return [{"source": run.source, "run": run.id, "step": step} for step in STEPS]

    @task(map_index_template="{{ task.op_kwargs.key.step }}")
    def experiment(key: dict[str, str]) -> None:
        from ids_core.jobs.training.study import run_step

        run_step(workspace(), key["source"], key["run"], key["step"])

    @task
    def conclude(keys: list[dict[str, str]]) -> str:
        from ids_core.jobs.training.study import adopt_study, finish_study

        ws, context = workspace(), get_current_context()
        study = finish_study(ws, keys[0]["source"], keys[0]["run"])
        log.info("The findings are at %s", study.record)
        if context["params"]["adopt"]:
            adopt_study(ws, study, context["dag_run"].triggering_user_name or "airflow")
        return study.record

    keys = snapshot()
    experiment.expand(key=keys) >> conclude(keys)


ids_study()
