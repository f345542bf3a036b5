"""`ids up`."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

from ids_core.cli.output import say

app = typer.Typer()


@app.command()
def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Airflow's port.")] = 8080,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="MLflow's port.")] = 5000,
    demo: Annotated[bool, typer.Option("--demo", help="Serve the home that `ids demo` made.")] = False,
) -> None:
    """Run the DAGs on their schedules: Airflow and MLflow on loopback, until Ctrl-C."""
    from ids_core.jobs.workspace import Workspace
    from ids_core.service.servers import USER, serving

    if demo:
        from ids_core.demo.night import enter_demo_home

        enter_demo_home()
    ws = Workspace()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    say(f"Starting over {ws.settings.home}")
    with suppress(KeyboardInterrupt), serving(ws, port, mlflow_port) as servers:
        say(f"Airflow:  {servers.airflow}  (user {USER}, password {servers.password})")
        if servers.mlflow:
            say(f"MLflow:   {servers.mlflow}")
        say(f"Landing:  {ws.settings.path(ws.settings.ingest.landing)}")
        say(f"Logs:     {servers.logs}\nCtrl-C stops.")
        while True:
            servers.require_running()
            time.sleep(1)
    say("Stopped.")
