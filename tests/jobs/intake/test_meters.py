import polars as pl

from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.nightly.report import report
from tests.logs import flows, save
from tests.nights import few, reporting_home


def test_the_other_meters_flows_are_scored_with_a_warning_everywhere(home, monkeypatch, ids, tmp_path):
    ws, rates_first = reporting_home(home, monkeypatch), ["Flow Duration", "Flow Bytes/s"]
    frame = few(flows(200, 1)).drop("Label")
    java = save(tmp_path / "java.csv", frame)
    python = save(tmp_path / "python.csv", frame.select(*rates_first, pl.exclude(rates_first)))
    warning = "python.csv: the flows are from the Python meter, but the model learnt from the Java meter's"

    same, other = (ids("score", file, "--out", tmp_path / "out.csv") for file in (java, python))
    assert (same.err, other.status, warning in other.err) == ("", 0, True)

    same, other = ingest(ws, [java, python])
    assert (same.findings, other.status) == ([], "accepted")
    assert "the source holds the Java meter's flows" in other.findings[0].reason
    (concern,) = (concern for concern in report(ws).concerns if concern.kind == "meter")
    assert concern.text.startswith(warning)
