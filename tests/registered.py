"""A home with a small registered champion, trained once on SIMULATED flows and copied for each test."""

import json
import os
import shutil
from datetime import date, timedelta
from functools import cache
from tempfile import TemporaryDirectory
from unittest.mock import patch

from ids_core.demo.simulate import simulate_flows
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.training.train import train
from ids_core.jobs.workspace import Workspace
from tests.trained import tiny_settings

SOURCE = "cicflow"
QUICK = tiny_settings | {
    "IDS_TRAINING__TEST_SHARE": "0.25",
    "IDS_ROBUSTNESS": json.dumps(
        {"rows": 60, "explained_rows": 10, "stack_explained_rows": 10, "sweep": [0.05], "hardening": "off"}
        | {"steps": 2, "restarts": 1, "queries": 4, "resamples": 100, "permutations": 20}
    ),
}


def flows(night, rows=2000):
    return simulate_flows(rows, night, day=date(2026, 1, 5) + timedelta(days=night))


def ingest_flows(ws, frame, name):
    frame.write_csv(file := ws.settings.home / f"{name}.csv")
    (result,) = ingest(ws, [file])
    assert result.status == "accepted"


@cache
def _trained_home():
    folder = TemporaryDirectory()
    with patch.dict(os.environ, QUICK, IDS_HOME=folder.name):
        ws = Workspace()
        ingest_flows(ws, flows(0), "night-0")
        (result,) = train(ws, SOURCE, "stack")
        ws.database.dispose()
    assert result.promoted, result.reasons
    return folder


def with_champion(home, monkeypatch):
    """A workspace whose champion is version 1 of the stack. Its files are shared: do not change them."""
    shutil.copytree(
        _trained_home().name, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mlflow-art*")
    )
    for name, value in QUICK.items():
        monkeypatch.setenv(name, value)
    return Workspace()
