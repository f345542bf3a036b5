"""Wrong files, damaged records and killed runs."""

import pytest

from ids_core.jobs.intake.ingest import ingest, retry
from ids_core.jobs.intake.landing import find_arrivals
from ids_core.jobs.intake.scratch import scratch_folder
from ids_core.jobs.intake.sources import choose_source, summarise_sources
from ids_core.jobs.nightly.report import report
from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.storage.batches import list_batches, list_quarantined
from tests.logs import connections, json_lines, save, table, zeek_tsv


def conn_log(folder, seed):
    return save(folder / f"{seed}.log", zeek_tsv(connections(seed=seed)))


def lookups(count):
    shared = ("ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto")
    return [{name: r[name] for name in shared} | {"query": "example.org"} for r in connections(count)]


@pytest.mark.parametrize("options", [{}, {"format": "zeek"}])
def test_another_of_zeeks_logs_is_never_read_as_connections(workspace, tmp_path, options):
    (result,) = ingest(workspace, [save(tmp_path / "dns.log", json_lines(lookups(9)))], **options)
    assert (result.status, "only conn.log is read" in result.findings[0].reason) == ("quarantined", True)


def test_a_lookup_among_connections_is_set_aside(workspace, tmp_path):
    (result,) = ingest(workspace, [save(tmp_path / "all.log", json_lines(connections() + lookups(1)))])
    assert (result.rows_accepted, result.findings[0].line) == (40, 41)


def test_a_second_kind_of_table_is_told_to_take_its_own_source(workspace, tmp_path):
    fridge = table(ts=range(1_600_000_000, 1_600_000_060), label=(0, 1), type=("normal", "dos"))
    paths = (
        save(tmp_path / "a.csv", fridge),
        save(tmp_path / "b.csv", fridge.rename({"load": "x", "mode": "y"})),
    )
    reason = ingest(workspace, paths)[1].findings[0].reason
    assert reason.endswith("lacks load, mode; name another source with --source")


def test_a_damaged_manifest_is_named_and_mended_by_ingesting_its_file_again(workspace, tmp_path, caplog):
    (first,) = ingest(workspace, [conn_log(tmp_path, 1)])
    key = keys.batch("zeek", first.batch, keys.MANIFEST)
    workspace.store.write(key, "{")
    assert summarise_sources(Workspace())[0].batches == 0
    assert key in caplog.text
    assert ingest(Workspace(), [conn_log(tmp_path, 2)])[0].status == "accepted"
    assert [key in concern.text for concern in report(Workspace()).concerns if concern.kind == "damaged"] == [
        True
    ]
    assert ingest(Workspace(), [conn_log(tmp_path, 1)])[0].status == "accepted"
    assert len(list_batches(Workspace().store, "zeek")) == 2


def test_a_damaged_quarantine_record_stops_nothing_and_a_retry_renews_it(workspace, tmp_path, ids):
    (bad,) = ingest(workspace, [save(tmp_path / "bad.log", "")], source="lab")
    key = keys.quarantine("lab", bad.batch, keys.MANIFEST)
    workspace.store.write(key, b"\0")
    assert ingest(workspace, [conn_log(tmp_path, 1)])[0].status == "accepted"
    assert key in ids("quarantine", "list", "--json").json[0]["findings"][0]["file"]
    assert "quarantine" in [concern.kind for concern in report(workspace).concerns]
    retry(workspace, [])
    assert [(r.source, r.findings[0].reason) for r in list_quarantined(workspace.store)] == [
        ("lab", "is empty")
    ]


def test_a_file_that_is_gone_does_not_stop_the_retry_of_the_next(tmp_path, monkeypatch):
    paths = [conn_log(tmp_path, seed) for seed in (1, 2)]
    with monkeypatch.context() as limit:
        limit.setenv("IDS_INGEST__MAX_FILE_BYTES", "100")
        ingest(Workspace(), paths)
    paths[0].unlink()
    gone, taken = retry(Workspace(), [])
    assert ("is gone" in gone.findings[0].reason, taken.status) == (True, "accepted")


def test_one_sources_damaged_record_does_not_stop_another(home, tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_INGEST__SETTLE_SECONDS", "0")
    ws = Workspace()
    for source in ("one", "two"):
        ingest(ws, [conn_log(home / "landing" / source, 1)], source=source)
    ws.store.write(keys.source("one", "source.json"), "")
    assert len(find_arrivals(ws)) == 2
    assert choose_source(ws, file=conn_log(tmp_path, 2)) == "two"


def test_an_abandoned_scratch_folder_is_removed_and_one_in_use_is_not(workspace, home, tmp_path):
    save(home / ".ingest-killed/accepted-0", "rows")
    save(home / ".ingest-killed.lock", "")
    with scratch_folder(home) as in_use:
        ingest(workspace, [conn_log(tmp_path, 1)])
        assert list(home.glob(".ingest-*/")) == [in_use]
    assert list(home.glob(".ingest-*")) == []
