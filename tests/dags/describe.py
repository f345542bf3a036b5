"""Parses the DAGs in a process of its own, and writes what it found as JSON to the file named."""

import json
import sys
from pathlib import Path

from airflow.dag_processing.dagbag import DagBag

before = set(sys.modules)
bag = DagBag()
found = {
    "errors": bag.import_errors,
    "imported": sorted(set(sys.modules) - before),
    "dags": {
        dag.dag_id: {
            "runbook": dag.doc_md,
            "schedule": getattr(getattr(dag.timetable, "timetable", dag.timetable), "expression", None),
            "catchup": dag.catchup,
            "max_active_runs": dag.max_active_runs,
            "has_timeout": dag.dagrun_timeout is not None,
            "params": {name: dag.params.get_param(name).schema for name in dag.params},
            "tasks": {
                task.task_id: {
                    "after": sorted(task.upstream_task_ids),
                    "mapped": task.get_needs_expansion(),
                    "retries": task.retries,
                    "has_timeout": task.execution_timeout is not None,
                }
                for task in dag.tasks
            },
        }
        for dag in bag.dags.values()
    },
}
Path(sys.argv[1]).write_text(json.dumps(found))
