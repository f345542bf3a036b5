"""Runs DAGs one at a time with no server, in a child process that has its own variables and its own log."""

import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class DagOutcome:
    state: str
    tasks: dict[str, list[str]]  # a task's id, and the state of each of its mapped instances

    @property
    def failed(self) -> list[str]:
        return sorted(task for task, states in self.tasks.items() if "failed" in states)


class EmbeddedAirflow:
    """Airflow reads its configuration once, on import, and logs to standard output: hence the child."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.log = Path(environment["AIRFLOW_HOME"], "embedded.log")
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._child = ProcessPoolExecutor(1, get_context("spawn"))
        self._started = self._child.submit(_start, dict(environment), self.log)

    def run(self, dag_id: str, params: Mapping[str, Any] | None = None) -> DagOutcome:
        """A manual run, with no logical date."""
        self._started.result()
        return self._child.submit(_run, dag_id, dict(params or {})).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._child.shutdown(cancel_futures=True)


def _start(environment: dict[str, str], log: Path) -> None:
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    from airflow.utils.db import upgradedb

    upgradedb()


def _run(dag_id: str, params: dict[str, Any]) -> DagOutcome:
    from airflow.dag_processing.dagbag import DagBag

    dag: Any = DagBag(Path(os.environ["AIRFLOW__CORE__DAGS_FOLDER"], f"{dag_id}.py")).dags[dag_id]
    for task in dag.tasks:
        task.retries = 0  # someone is waiting, and would rather see the error
    run = dag.test(run_after=datetime.now(UTC), logical_date=None, run_conf=params)
    tasks: dict[str, list[str]] = {}
    for instance in run.get_task_instances():
        tasks.setdefault(instance.task_id, []).append(str(instance.state))
    return DagOutcome(str(run.state), tasks)
