"""`ids up`, with a real scheduler."""

import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from tests.registered import QUICK, flows, ingest_flows


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(look, seconds=420):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(2)
    return found


@pytest.fixture
def up(home, monkeypatch):
    for name, value in (QUICK | {"IDS_GATE__APPROVAL": "true", "IDS_ANOMALY__ENABLED": "false"}).items():
        monkeypatch.setenv(name, value)
    ingest_flows(Workspace(), flows(0), "monday")
    ports = "--port", str(free_port()), "--mlflow-port", str(free_port())
    command = [Path(sys.executable).with_name("ids"), "up", *ports]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, "".join(process.stdout.readline() for _ in range(3))
        finally:
            if process.poll() is None:
                process.terminate()


@pytest.mark.servers
def test_a_night_runs_on_loopback_with_an_approval_and_stops_cleanly(up, home):
    process, printed = up
    address, password = re.search(r"Airflow: +(\S+) .*password (\S+)\)", printed).groups()
    login = httpx.post(f"{address}/auth/token", json={"username": "admin", "password": password}, timeout=60)
    token = {"Authorization": f"Bearer {login.json()['access_token']}"}
    airflow, ws = httpx.Client(base_url=f"{address}/api/v2/dags", headers=token, timeout=60), Workspace()
    assert httpx.get(f"{address}/api/v2/dags").status_code == 401

    assert eventually(lambda: airflow.get("/ids_retrain").is_success)
    assert airflow.get("/ids_retrain").json()["is_paused"] is False
    airflow.post(
        "/ids_retrain/dagRuns", json={"logical_date": None, "conf": {"model": "dnn"}}
    ).raise_for_status()
    asked = eventually(lambda: airflow.get("/ids_retrain/dagRuns/~/hitlDetails").json()["hitl_details"])[0]

    def report_followed():
        runs = airflow.get("/ids_report/dagRuns").json()["dag_runs"]
        return ("asset_triggered", "success") in {(run["run_type"], run["state"]) for run in runs}

    assert eventually(report_followed)
    assert ws.store.folders(keys.night())
    name = asked["subject"].split()[0]
    assert ws.registry.champion(name) is None
    place = "/ids_retrain/dagRuns/{dag_run_id}/taskInstances/{task_id}/{map_index}/hitlDetails"
    airflow.patch(
        place.format(**asked["task_instance"]), json={"chosen_options": ["Promote"]}
    ).raise_for_status()
    assert eventually(lambda: ws.registry.champion(name)).number == 1

    servers = {child.pid: child for child in process.children(recursive=True)}
    listening = [c for c in psutil.net_connections() if c.pid in servers and c.status == psutil.CONN_LISTEN]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    process.send_signal(signal.SIGINT)
    assert process.wait(90) == 0
    assert psutil.wait_procs(servers.values(), timeout=20)[1] == []
    assert not [log for log in home.rglob("*.log") if password in log.read_text(errors="replace")]


def test_a_port_in_use_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [Path(sys.executable).with_name("ids"), "up", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "is in use; choose another with --port" in done.stderr
