"""What every DAG has in common: retries, timeouts, assets, and the way a task reaches the stores."""

from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import (
    Asset,
    ExceptionRetryPolicy,
    Param,
    RetryAction,
    RetryRule,
    TriggerRule,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException

from ids_core.errors import NightshiftError

if TYPE_CHECKING:
    from ids_core.jobs.workspace import Workspace

BATCHES = Asset("nightshift_batches")
RETRAIN_FINISHED = Asset("nightshift_retrain_finished")


def dag_defaults(runbook: str | None, *, task_timeout: timedelta, run_timeout: timedelta) -> dict[str, Any]:
    return {
        "doc_md": runbook,
        "tags": ["nightshift"],
        # Without a zone, so that schedules follow Airflow's `default_timezone`.
        "start_date": datetime(2026, 1, 1),  # noqa: DTZ001
        "catchup": False,
        "max_active_runs": 1,
        "dagrun_timeout": run_timeout,
        "default_args": {
            "owner": "nightshift",
            "retries": 3,
            "retry_delay": timedelta(minutes=1),
            "retry_exponential_backoff": 2.0,
            "retry_policy": ExceptionRetryPolicy(rules=[RetryRule(NightshiftError, RetryAction.FAIL)]),
            "execution_timeout": task_timeout,
        },
    }


def source_param(description: str = "Leave empty for every source.") -> Param:
    return Param(None, type=["null", "string"], title="Source", description=description)


def workspace() -> "Workspace":
    from ids_core.jobs.workspace import Workspace

    return Workspace()


def night_of_run() -> date:
    """Manual and asset-triggered runs may have no logical date."""
    context = get_current_context()
    if given := context["params"].get("date"):
        return date.fromisoformat(given)
    moment = context["dag_run"].logical_date or context["dag_run"].run_after
    return moment.astimezone(context["dag"].timezone).date()


@task(trigger_rule=TriggerRule.ONE_FAILED, retries=0)
def fail_run() -> None:
    """Airflow judges a run by its last tasks, which here carry on past a failure. This one does not."""
    raise AirflowFailException("An earlier task failed; its log has the cause.")
