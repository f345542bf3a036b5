import os
from pathlib import Path
from unittest.mock import patch

import polars as pl
from polars.testing import assert_frame_equal

from ids_core.demo.simulate import simulate_flows

QUICK = """
ingest.settle_seconds = 0
anomaly.enabled = false
training = {folds = 2, forest_trees = 8, boosting_rounds = 6, meta_rounds = 5, epochs = 6}
robustness = {rows = 60, explained_rows = 10, stack_explained_rows = 10, restarts = 1, hardening = "off"}
"""


def test_the_demo_ends_with_a_digest_and_keeps_out_of_the_users_store(ids, home, tmp_path):
    (home / "demo").mkdir()
    (home / "demo" / "ids.toml").write_text(QUICK)
    with patch.dict(os.environ, IDS_STORE=str(tmp_path / "real"), AIRFLOW_HOME=str(tmp_path / "airflow")):
        outcome = ids("demo")

    assert outcome.status == 0, outcome.err
    digest = Path(outcome.out.splitlines()[-1].removeprefix("Digest: "))
    assert digest.is_relative_to(home / "demo")
    assert "SIMULATED" in digest.read_text()
    assert "Macro-F1" in outcome.out
    assert [path.name for path in (*tmp_path.iterdir(), *home.iterdir())] == ["home", "demo"]


def test_the_demo_refuses_a_folder_that_is_not_its_own(ids, home):
    (home / "demo").mkdir()
    (home / "demo" / "notes.txt").write_text("mine")
    outcome = ids("demo")
    assert outcome.status == 1
    assert "not the demo's" in outcome.err


def test_simulated_flows_are_marked_repeatable_and_consistent():
    flows = simulate_flows(500, seed=3)
    assert_frame_equal(flows, simulate_flows(500, seed=3))
    assert flows["Flow ID"].str.starts_with("SIMULATED").all()
    packets = pl.col("Total Fwd Packet") + pl.col("Total Bwd packets")
    gaps_add_up = (pl.col("Flow IAT Mean") * (packets - 1)).is_close(pl.col("Flow Duration"))
    assert flows.select(gaps_add_up.all()).item()
