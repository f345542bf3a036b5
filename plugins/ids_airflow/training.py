"""What the DAGs that train have in common."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Param

from ids_airflow.defaults import workspace

if TYPE_CHECKING:
    from ids_core.jobs.runs import Run
    from ids_core.jobs.workspace import Workspace


def recipe_param() -> Param:
    return Param(
        "default",
        type="string",
        enum=["default", "paper"],
        title="Recipe",
        description="`paper` trains as the papers do: many times slower, and promoted only by hand.",
    )


def seed_param() -> Param:
    return Param(
        None,
        type=["null", "integer"],
        minimum=0,
        maximum=2**31 - 1,
        title="Seed",
        description="Leave empty for the setting `training.seed`. A new seed trains again on the same rows.",
    )


def open_run(key: dict[str, Any]) -> tuple["Workspace", "Run"]:
    from ids_core.jobs.runs import load_run

    ws = workspace()
    return ws, load_run(ws, key["source"], key["run"])
