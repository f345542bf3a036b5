from datetime import UTC, datetime

import polars as pl
import pytest

from ids_core.explain.detector import explain
from ids_core.jobs.nightly.drafting import triage_incidents
from ids_core.jobs.release.champion import Champion
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import LABEL
from ids_core.triage.incident import Incident, Pivot
from ids_core.triage.severity import ALL_TARGETS
from tests.trained import simulated_rows, small_detector


def test_incidents_are_explained_scored_drafted_and_decided(home):
    (home / "own.toml").write_text(
        '[ring]\nkind = "action"\ntext = "Ring the desk."\nlogs = ["rota"]\n'
        '[ask]\nkind = "check"\ntext = "Is it a drill?"\nlogs = ["diary"]\n'
    )
    (home / "ids.toml").write_text(
        '[triage]\ncatalogue = "own.toml"\nsecond_opinions = 1\n[triage.assets]\n"192.0.2.99" = 1.0\n'
    )
    detector = small_detector("dnn")
    rows = simulated_rows(300, seed=5).filter(pl.col(LABEL) != "Benign").unique(LABEL, maintain_order=True)
    rows = rows.with_columns(pl.lit(["192.0.2.1", "192.0.2.99"]).alias(ALL_TARGETS))
    scores = detector.score(rows)
    incidents = [
        Incident(
            id=f"incident-{index}",
            fingerprint="f",
            source="cicflow",
            label=label,
            alerts=1,
            confidence=confidence,
            mean_confidence=confidence,
            targets=("192.0.2.1",),
            target_count=2,
            representative=Pivot(batch="b", file="f", row=index),
        )
        for index, (label, confidence) in enumerate(scores.select("attack_label", "confidence").rows())
    ]
    champion = Champion(detector, "cicflow-dnn", 1, datetime.now(UTC), None)
    triaged = triage_incidents(Workspace(), champion, incidents, rows)

    targets = [detector.classes.index(incident.label) for incident in incidents]
    shap = explain(detector, detector.encoder.matrix(rows), targets).values
    for each, incident, row, values in zip(triaged, incidents, rows.to_dicts(), shap, strict=True):
        strongest, top = each.report.top_evidence[0], abs(values).argmax()
        assert strongest.feature == detector.encoder.names[top]
        assert (strongest.value, strongest.shap) == pytest.approx(
            (row[strongest.feature], values[top]), rel=1e-3
        )
        assert each.evidence.confidence == pytest.approx(incident.confidence, abs=1e-4)
        assert (len(each.report.top_evidence), each.violations) == (10, ())
        assert (each.evidence.severity.asset, each.report.required_logs) == ("192.0.2.99", ["rota", "diary"])
        assert {score.scope for score in each.evidence.stability} == {"sample"}
    assert [each.severity for each in triaged if each.evidence.lime] == [
        max(each.severity for each in triaged)
    ]
