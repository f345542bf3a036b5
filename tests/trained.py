"""Small models for tests: real ones, trained by the real steps on SIMULATED flows."""

from collections import Counter
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ids_core.demo.simulate import simulate_flows
from ids_core.features.splits import VERDICT
from ids_core.jobs.intake.rows import frame_rows
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_candidate
from ids_core.jobs.training.snapshot import Order, snapshot_rows
from ids_core.jobs.workspace import Workspace
from ids_core.models.recipes import choose_recipe
from ids_core.settings import Settings
from ids_core.settings.training import TrainingSettings
from ids_core.sources.formats import builtin_schema
from ids_core.sources.schema import BATCH, LABEL, REJECTED
from ids_core.storage import keys

TINY = {
    "folds": 2,
    "forest_trees": 8,
    "boosting_rounds": 6,
    "meta_rounds": 5,
    "epochs": 12,
    "search_trials": 2,
}
tiny_settings = {f"IDS_TRAINING__{name.upper()}": str(value) for name, value in TINY.items()}
tiny_settings |= {"IDS_ANOMALY__MEMBERS": "1", "IDS_ANOMALY__STEPS": "40"}


def simulated_rows(rows=2000, seed=0, day=date(2026, 1, 5)):
    """Labelled flows as a detector scores them."""
    read = frame_rows(simulate_flows(rows, seed, day=day), builtin_schema("cicflow"))
    return read.filter(pl.col(REJECTED).is_null()).drop(REJECTED)


def run_over(ws, rows, schema=None, recipe="default", seed=0):
    """A stored run over labelled rows in memory, with no ingest."""
    defaults = {BATCH: pl.lit("batch"), VERDICT: pl.lit(False)}
    rows = rows.with_columns(**{name: value for name, value in defaults.items() if name not in rows.columns})
    plan = choose_recipe(recipe, ws.settings.training)
    run_id = keys.content_id(plan, seed, ws.settings.robustness, rows.hash_rows().sum())
    schema, counts = schema or builtin_schema("cicflow"), Counter(rows[LABEL])
    order = Order(run_id, "cicflow", recipe, plan, seed, len(rows), schema, [], pl.DataFrame(), counts)
    return snapshot_rows(ws, order, rows)


def tiny_workspace(home, **training):
    """A workspace that no IDS_* variable reaches."""
    settings = Settings.model_construct(
        home=Path(home), threads=1, training=TrainingSettings(**TINY | training)
    )
    return Workspace(settings)


@cache
def small_detector(kind="stack"):
    """Trained once a process, on `simulated_rows()`. Take another seed for rows that it has not seen."""
    with TemporaryDirectory() as home:
        ws = tiny_workspace(home)
        run = run_over(ws, simulated_rows())
        fit_model(ws, run, kind)
        return load_candidate(ws, run, kind)
