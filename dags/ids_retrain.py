"""
### Retrain

Every night at 01:00, trains each source that has something new: a snapshot of its history, the stack's
folds side by side, then each model's fit and calibration, its evaluation, the attacks on it, and the gate.
`learn_normal` trains the anomaly detector, which needs no labels. Every model is registered in MLflow; only
one that passes the gate becomes `champion`. `ids_report` starts when this run's models are registered, and
also when the run was skipped or failed.

| What you see | What to do |
|---|---|
| The run's tasks are skipped | Nothing: no source has new rows, verdicts or settings |
| `register` logs `refused` | The champion stays. `ids models show` and the model card give the reasons |
| `approve` is waiting | `gate.approval` is on: answer under Required Actions within 20 hours |
| Nobody answered in time | The champion stays. `ids models promote` still promotes the version |
| A task failed | Other sources went ahead. Mend the cause and clear the task; finished steps are not redone |
| The new champion does badly | `ids models rollback` |
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import Param, TriggerRule, dag, get_current_context, task, task_group

from ids_airflow.defaults import RETRAIN_FINISHED, dag_defaults, fail_run, source_param, workspace
from ids_airflow.training import open_run, recipe_param, seed_param, standing

Key = dict[str, Any]  # a source and a run id, with a fold's number or a model's name
PROMOTE, KEEP = "Promote", "Keep the champion"


@dag(
    schedule="0 1 * * *",
    params={
        "source": source_param(),
        "model": Param(
            "all",
            type="string",
            enum=["all", "stack", "dnn", "anomaly"],
            title="Model",
            description="`all` trains whatever the source's data allow.",
        ),
        "recipe": recipe_param(),
        "seed": seed_param(),
    },
    **dag_defaults(__doc__, task_timeout=timedelta(hours=3), run_timeout=timedelta(hours=23, minutes=30)),
)
def ids_retrain() -> None:
    def asked() -> dict[str, Any]:
        params = dict(get_current_context()["params"])
        return params | {"model": None if params["model"] == "all" else params["model"]}

    @task
    def find_sources(kind: str) -> list[str]:
        from ids_core.jobs.training.train import due_sources

        order = asked()
        return due_sources(workspace(), order["source"], order["model"], order["recipe"], order["seed"])[kind]

    @task(map_index_template="{{ task.op_kwargs.source }}")
    def learn_normal(source: str) -> Key:
        from ids_core.jobs.training.anomaly import train_anomaly

        return standing(train_anomaly(workspace(), source, asked()["seed"]))

    @task(map_index_template="{{ task.op_kwargs.source }}")
    def snapshot(source: str) -> dict[str, list[Key]]:
        from ids_core.jobs.training.runs import MODELS
        from ids_core.jobs.training.snapshot import take_snapshot

        order = asked()
        models = [order["model"]] if order["model"] else MODELS
        run = take_snapshot(workspace(), source, models, order["recipe"], order["seed"])
        key = {"source": source, "run": run.id}
        return {
            "folds": [{**key, "fold": fold} for fold in range(run.folds) if "stack" in run.models],
            "models": [{**key, "model": model} for model in run.models],
        }

    @task(trigger_rule=TriggerRule.ALL_DONE)
    def gather(snapshots: Sequence[dict[str, list[Key]]] | None, part: str) -> list[Key]:
        return [key for taken in snapshots or () if taken for key in taken[part]]

    @task
    def fit_fold(key: Key) -> None:
        from ids_core.jobs.training import fit

        fit.fit_fold(*open_run(key), key["fold"])

    @task_group
    def candidate(key: Key) -> Any:
        @task
        def fit(key: Key) -> None:
            from ids_core.jobs.training.fit import fit_model

            fit_model(*open_run(key), key["model"])

        @task
        def evaluate(key: Key) -> None:
            from ids_core.jobs.release.assess import assess

            assess(*open_run(key), key["model"])

        @task
        def attack(key: Key) -> None:
            from ids_core.jobs.release.stability import assess_robustness

            assess_robustness(*open_run(key), key["model"])

        @task
        def register(key: Key) -> Key:
            from ids_core.jobs.release import promotion

            return standing(promotion.register(*open_run(key), key["model"]))

        registered = register(key)
        fit(key) >> [evaluate(key), attack(key)] >> registered
        return registered

    @task(trigger_rule=TriggerRule.ALL_DONE, outlets=[RETRAIN_FINISHED])
    def finish(*kinds: Sequence[Key] | None) -> list[Key]:
        """Starts the report, and passes on the versions that wait for approval."""
        versions = (version for kind in kinds for version in kind or () if version)
        return [version for version in versions if version["status"] == "waiting"]

    @task_group
    def approval(version: Key) -> None:
        @task
        def ask(version: Key) -> str:
            return "{source}-{model} version {version} passed the gate. Promote it?".format(**version)

        @task
        def record(version: Key, answer: dict[str, Any]) -> None:
            from ids_core.jobs.release.promotion import approve, reject

            # No user: nobody answered in time, and the version goes on waiting.
            if user := answer["responded_by_user"]:
                decide = approve if answer["chosen_options"] == [PROMOTE] else reject
                decide(workspace(), version["source"], version["model"], version["version"], user["name"])

        approve = HITLOperator(
            task_id="approve",
            subject=ask(version),
            body="`ids models show` and the model card in MLflow compare it with the champion.",
            options=[PROMOTE, KEEP],
            defaults=[KEEP],
            response_timeout=timedelta(hours=20),
        )
        record(version, approve.output)

    detectors = learn_normal.expand(source=find_sources.override(task_id="find_any")("anomaly"))
    snapshots = snapshot.expand(source=find_sources.override(task_id="find_labelled")("classifier"))
    folds = fit_fold.expand(key=gather.override(task_id="list_folds")(snapshots, "folds"))
    models = gather.override(task_id="list_models")(snapshots, "models")
    folds >> models
    versions = candidate.expand(key=models)
    approval.expand(version=finish(versions, detectors))
    [snapshots, versions, detectors] >> fail_run()


ids_retrain()
