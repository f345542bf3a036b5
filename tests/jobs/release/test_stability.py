import numpy as np
import polars as pl
import pytest

from ids_core.jobs.release import stability
from ids_core.jobs.release.stability import assess_robustness, load_robustness, load_robustness_section
from ids_core.jobs.training.fit import fit_model
from ids_core.sources.schema import LABEL, Column, Schema
from tests.trained import run_over, simulated_rows, tiny_workspace

MARKUP, MATHS = "<script>alert(1)</script>", r"$\broken{$"


@pytest.fixture
def ws(tmp_path):
    ws = tiny_workspace(tmp_path / "tiny")
    few = ws.settings.robustness.model_copy(update={"stack_explained_rows": 10, "queries": 12, "restarts": 1})
    ws.settings = ws.settings.model_copy(update={"robustness": few})
    return ws


def test_a_stack_gets_its_figures_and_its_section_once(ws, monkeypatch):
    run = run_over(ws, simulated_rows(1200))
    fit_model(ws, run, "stack")
    found = assess_robustness(ws, run, "stack")
    section = load_robustness_section(ws, run, "stack")
    assert found == load_robustness(ws, run, "stack")
    assert set(found.conditions) == {"clean", "fgsm", "pgd", "restarts", "query", "realistic"}
    assert all(outcome.false_positive_rate is not None for outcome in found.conditions.values())
    assert found.hardening.plain.evasion_rate is not None
    assert section.count('src="data:image/svg+xml') == 6
    for part in ("by transfer", "Without hardening", "Global importance", "Delta SHAP", "Wilcoxon"):
        assert part in section
    monkeypatch.delattr(stability, "_attack")
    assert assess_robustness(ws, run, "stack") == found


def test_a_table_has_no_realistic_attacker_and_its_names_stay_text(ws):
    rows = simulated_rows(400)
    hostile = np.arange(len(rows)) % 2
    size = np.random.default_rng(0).normal(3 * hostile)
    rows = rows.with_columns(
        pl.Series(LABEL, ["Benign", MARKUP]).gather(hostile),
        pl.Series(MATHS, size),
        pl.Series(MARKUP, np.where(size > 1, "a", "b")),
    )
    run = run_over(
        ws, rows, Schema(format="table", columns=(Column(name=MATHS), Column(name=MARKUP, kind="category")))
    )
    fit_model(ws, run, "dnn")
    found, section = assess_robustness(ws, run, "dnn"), load_robustness_section(ws, run, "dnn")
    assert "realistic" not in found.conditions
    assert "needs a flow format" in section
    assert "<script>" not in section
    assert "&lt;script&gt;" in section
