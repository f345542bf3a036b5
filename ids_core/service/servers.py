"""Airflow and MLflow as servers on loopback, for as long as a block lasts."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from ids_core.errors import NightshiftError
from ids_core.jobs.workspace import Workspace
from ids_core.service.environment import airflow_environment

USER = "admin"
_HOST = "127.0.0.1"
_TASKS_AT_ONCE = 2  # so that a long fit does not hold up ingestion
_START_SECONDS, _STOP_SECONDS = 300, 20


@dataclass(frozen=True)
class Servers:
    airflow: str
    mlflow: str | None  # None where the settings name a server of the user's own
    password: str
    logs: Path
    processes: dict[str, subprocess.Popen[bytes]]

    def require_running(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise NightshiftError(
                    f"{name} stopped with status {process.returncode}; see {self.logs / name}.log"
                )

    def healthy(self) -> bool:
        try:
            with httpx.Client(trust_env=False) as client:
                health = client.get(f"{self.airflow}/api/v2/monitor/health").raise_for_status().json()
                if self.mlflow:
                    client.get(f"{self.mlflow}/health").raise_for_status()
        except httpx.HTTPError:
            return False
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))


@contextmanager
def serving(ws: Workspace, port: int, mlflow_port: int) -> Iterator[Servers]:
    home, logs = ws.settings.home, ws.settings.path("logs")
    logs.mkdir(exist_ok=True)
    airflow, mlflow = (
        f"http://{_HOST}:{port}",
        None if ws.settings.mlflow_uri else f"http://{_HOST}:{mlflow_port}",
    )
    environment = airflow_environment(home) | {
        "AIRFLOW__API__HOST": _HOST,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": airflow,
        "AIRFLOW__CORE__PARALLELISM": str(_TASKS_AT_ONCE),
        "IDS_THREADS": str(ws.settings.threads or max(1, ws.threads // _TASKS_AT_ONCE)),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    commands = {
        "api-server": ["airflow", "api-server"],
        # The server for task logs would listen on every interface, whatever the host setting says.
        "scheduler": ["airflow", "scheduler", "--skip-serve-logs"],
        "dag-processor": ["airflow", "dag-processor"],
    }
    if mlflow:
        commands["mlflow"] = [
            *("mlflow", "server", "--host", _HOST, "--port", str(mlflow_port), "--workers", "1"),
            *("--backend-store-uri", ws.sqlite("mlflow.db"), "--no-serve-artifacts"),
            *("--default-artifact-root", str(ws.settings.path("mlflow-artifacts"))),
        ]

    with ExitStack() as running:

        def start(name: str, command: list[str]) -> subprocess.Popen[bytes]:
            return running.enter_context(_process(command, environment, logs / f"{name}.log"))

        try:
            running.enter_context(FileLock(home / "up.lock", timeout=0))
        except Timeout as error:
            raise NightshiftError(f"`ids up` is already running over {home}") from error
        _require_free(port, "--port")
        if mlflow:
            _require_free(mlflow_port, "--mlflow-port")
        if start("migrate", ["airflow", "db", "migrate"]).wait():
            raise NightshiftError(f"Airflow's database could not be prepared; see {logs / 'migrate.log'}")
        password = _password(Path(environment["AIRFLOW_HOME"]))
        servers = Servers(
            airflow, mlflow, password, logs, {name: start(name, c) for name, c in commands.items()}
        )
        deadline = time.monotonic() + _START_SECONDS
        while not servers.healthy():
            servers.require_running()
            if time.monotonic() > deadline:
                raise NightshiftError(f"the servers were not ready in {_START_SECONDS} s; see {logs}")
            time.sleep(1)
        yield servers


@contextmanager
def _process(command: list[str], environment: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """In a process group of its own, so that its workers stop with it."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *command],
            env=environment,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        for way in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, way)
                process.wait(_STOP_SECONDS)


def _require_free(port: int, option: str) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise NightshiftError(f"port {port} is in use; choose another with {option}") from error


def _password(airflow_home: Path) -> str:
    """Left to itself, Airflow would make one up and write it in its log."""
    file = airflow_home / "simple_auth_manager_passwords.json.generated"
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(json.dumps({USER: secrets.token_urlsafe(16)}))
    return json.loads(file.read_text())[USER]
