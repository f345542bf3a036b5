"""One night from end to end, in a home that holds nothing but SIMULATED logs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from ids_core.demo.simulate import simulate_flows
from ids_core.errors import NightshiftError
from ids_core.jobs.release.champion import KINDS, find_champion
from ids_core.jobs.release.versions import TrainResult, describe
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import DIGEST, RECORD, Night
from ids_core.service.embedded import EmbeddedAirflow
from ids_core.service.environment import airflow_environment
from ids_core.settings import load_settings
from ids_core.storage import keys

SOURCE = "simulated-office"
_HISTORY_ROWS, _NIGHT_ROWS = 8_000, 3_000
_SETTINGS = """\
# The home of Nightshift's demo. Everything in it is SIMULATED.
[ingest]
settle_seconds = 0
"""


@dataclass(frozen=True)
class Demo:
    home: Path
    models: list[TrainResult]
    night: Night
    digest: str


def enter_demo_home() -> Path:
    """Points this process at the demo's home, and away from the user's store, database, LLM and mail."""
    home = load_settings().home / "demo"
    settings = home / "ids.toml"
    if not settings.exists():
        if home.exists() and any(home.iterdir()):
            raise NightshiftError(f"{home} holds files that are not the demo's; move them, or set IDS_HOME")
        home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.mkdir(mode=0o700, exist_ok=True)
        settings.write_text(_SETTINGS, encoding="utf-8")
    for name in [name for name in os.environ if name.startswith("IDS_") and name != "IDS_THREADS"]:
        del os.environ[name]
    os.environ["IDS_HOME"] = str(home)
    return home


def run_demo(progress: Callable[[str], None]) -> Demo:
    """The same day gives the same logs, so a second run changes nothing; on a later day it is a new night."""
    home, today = enter_demo_home(), datetime.now(UTC).date()
    ws = Workspace()
    history, night = today - timedelta(days=2), today - timedelta(days=1)

    def land(name: str, flows: pl.DataFrame) -> None:
        folder = home / "landing" / SOURCE
        folder.mkdir(parents=True, exist_ok=True)
        flows.write_csv(folder / f"SIMULATED-{name}.csv")

    with EmbeddedAirflow(airflow_environment(home)) as airflow:

        def run(dag_id: str, doing: str, **params: str) -> None:
            progress(f"{dag_id}: {doing}")
            outcome = airflow.run(dag_id, params)
            if outcome.state != "success":
                raise NightshiftError(f"{dag_id} failed in {', '.join(outcome.failed)}; see {airflow.log}")

        land(f"{history}-labelled", simulate_flows(_HISTORY_ROWS, seed=1, day=history))
        land(f"{night}", simulate_flows(_NIGHT_ROWS, seed=2, day=night, labelled=False))
        run("ids_ingest", "validating a labelled day and an unlabelled one")
        run("ids_retrain", "training, attacking and gating the models (the longest step)")
        run("ids_report", "scoring, and writing the incident reports", date=today.isoformat())

    return Demo(
        home=home,
        models=[describe(ws, SOURCE, kind, None) for kind in KINDS if find_champion(ws, SOURCE, kind)],
        night=ws.store.read_record(keys.night(today, RECORD), Night),
        digest=ws.store.url(keys.night(today, DIGEST)),
    )
