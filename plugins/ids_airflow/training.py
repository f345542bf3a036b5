"""What the DAGs that train have in common."""

import logging
from typing import TYPE_CHECKING, Any

from airflow.sdk import Param

from ids_airflow.defaults import workspace

if TYPE_CHECKING:
    from ids_core.jobs.release.versions import TrainResult
    from ids_core.jobs.training.runs import Run
    from ids_core.jobs.workspace import Workspace

log = logging.getLogger(__name__)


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
    from ids_core.jobs.training.runs import load_run

    ws = workspace()
    return ws, load_run(ws, key["source"], key["run"])


def standing(result: "TrainResult") -> dict[str, Any]:
    """Logs what the gate decided, and returns what later tasks need to know of the version."""
    log.info("Version %d is %s: %r", result.version, result.status, result.reasons)
    return result.model_dump(mode="json", include={"source", "model", "version", "status", "mlflow_run"})
