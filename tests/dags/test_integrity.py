import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from ids_core.service.environment import airflow_environment

DAGS = {"ids_ingest", "ids_retrain", "ids_report", "ids_study", "ids_federate"}
HEAVY = {"numpy", "pandas", "polars", "torch", "sklearn", "mlflow", "great_expectations", "boto3", "numba"}
EDGES = {
    "ids_ingest": ["find_files validate announce"],
    "ids_retrain": [
        "find_labelled snapshot list_folds fit_fold list_models candidate.fit candidate.evaluate",
        "candidate.fit candidate.attack candidate.register finish approval.ask approval.approve",
        "candidate.evaluate candidate.register fail_run",
        "find_any learn_normal finish",
        "approval.approve approval.record",
    ],
    "ids_report": ["find_sources score triage publish notify"],
    "ids_study": ["snapshot experiment conclude"],
}


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    home = tmp_path_factory.mktemp("parsing")
    script, result = Path(__file__).with_name("describe.py"), home / "airflow" / "found.json"
    subprocess.run([sys.executable, script, result], env=airflow_environment(home), check=True)
    return json.loads(result.read_text()) | {"home": [path.name for path in home.iterdir()]}


def test_exactly_the_expected_dags_import(parsed):
    assert parsed["errors"] == {}
    assert set(parsed["dags"]) == DAGS


def test_parsing_loads_no_numeric_library_and_touches_no_store(parsed):
    assert not HEAVY & set(parsed["imported"])
    assert not [module for module in parsed["imported"] if module.startswith("ids_core.jobs")]
    assert parsed["home"] == ["airflow"]


@pytest.mark.parametrize("name", sorted(DAGS))
def test_a_dag_has_a_runbook_typed_params_retries_and_timeouts(parsed, name):
    dag = parsed["dags"][name]
    assert "What to do" in dag["runbook"]
    assert (dag["catchup"], dag["max_active_runs"], dag["has_timeout"]) == (False, 1, True)
    assert bool(dag["schedule"]) == (name != "ids_study")
    assert dag["params"]
    assert all(param["type"] and param["title"] for param in dag["params"].values())
    assert all(task["has_timeout"] for task in dag["tasks"].values())
    assert all(task["retries"] for task_id, task in dag["tasks"].items() if task_id != "fail_run")


@pytest.mark.parametrize("name", EDGES)
def test_tasks_follow_one_another_as_designed(parsed, name):
    tasks = parsed["dags"][name]["tasks"]
    for chain in map(str.split, EDGES[name]):
        for earlier, later in pairwise(chain):
            assert earlier in tasks[later]["after"]


def test_folds_are_mapped_tasks(parsed):
    assert parsed["dags"]["ids_retrain"]["tasks"]["fit_fold"]["mapped"]
