import os

import pytest

from ids_core.jobs.intake import landing
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.landing import find_arrivals, ingest_arrivals
from ids_core.jobs.workspace import Workspace
from tests.logs import connections, flows, save, zeek_tsv


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setenv("IDS_INGEST__SETTLE_SECONDS", "0")


def take(**options):
    ws = Workspace()
    results = [result for group in find_arrivals(ws, **options) for result in ingest_arrivals(ws, group)]
    return sorted((result.source or "", result.status) for result in results)


def test_each_arrival_is_taken_once_and_left_as_it_was(home):
    files = [
        save(home / "landing/flows.csv", flows()),
        save(home / "landing/office/day/conn.log", zeek_tsv(connections())),
        save(home / "landing/notes.txt", "not a log"),
    ]
    before = [(file.read_bytes(), file.stat().st_mtime_ns) for file in files]
    assert take() == [("", "quarantined"), ("cicflow", "accepted"), ("office", "accepted")]
    assert take() == []
    assert [(file.read_bytes(), file.stat().st_mtime_ns) for file in files] == before


def test_a_file_that_is_open_for_writing_waits(home):
    path = save(home / "landing/flows.csv", flows())
    with path.open("a"):
        assert take() == []
    assert take() == [("cicflow", "accepted")]


def test_a_file_that_grows_while_it_is_watched_waits(home, monkeypatch):
    path = save(home / "landing/flows.csv", flows()[:10])
    monkeypatch.setattr(landing.time, "sleep", lambda seconds: save(path, flows()))
    assert take() == []


def test_a_file_rotated_away_does_not_stop_its_group(workspace, home):
    first, _ = (save(home / f"landing/{seed}.log", zeek_tsv(connections(seed=seed))) for seed in (1, 2))
    (group,) = find_arrivals(workspace)
    first.unlink()
    assert [result.status for result in ingest_arrivals(workspace, group)] == ["accepted"]


def test_a_sensors_own_folder_gives_its_rotated_connection_logs(home, tmp_path):
    save(tmp_path / "logs/2023-11-14/conn.22:00:00-23:00:00.log", zeek_tsv(connections()))
    save(tmp_path / "logs/2023-11-14/dns.22:00:00-23:00:00.log", "#fields\tts\tquery\n1.0\tx\n")
    save(tmp_path / "spool/conn.log", zeek_tsv(connections(seed=1)))
    (tmp_path / "logs/current").symlink_to(tmp_path / "spool")
    save(
        home / "ids.toml", f"[sources.gone]\npath = 'nowhere'\n[sources.office]\npath = '{tmp_path / 'logs'}'"
    )
    problems = []
    assert take(warn=problems.append) == [("office", "accepted")]
    assert problems == [f"the source gone cannot be listed: {home / 'nowhere'} is not a folder"]


def test_a_sensors_s3_prefix_is_read_and_not_changed(s3_workspace, home):
    client, bucket = s3_workspace.store.client, s3_workspace.store.bucket
    for key in ("sensor/day/conn.log", "sensor2/conn.log"):
        client.put_object(Bucket=bucket, Key=key, Body=zeek_tsv(connections()))
    save(home / "ids.toml", f"[sources.office]\npath = 's3://{bucket}/sensor'")
    assert take() == [("office", "accepted")]
    assert take() == []
    assert client.list_objects_v2(Bucket=bucket, Prefix="sensor")["KeyCount"] == 2


def test_many_files_make_few_groups_and_none_is_left_out(workspace, home, tmp_path, monkeypatch):
    ingest(workspace, [save(tmp_path / "conn.log", zeek_tsv(connections()))], source="office")
    monkeypatch.setattr(landing, "_GROUP_FILES", 1)
    paths = {os.fspath(save(home / f"landing/office/{number}.csv", "x")) for number in range(1100)}
    groups = find_arrivals(workspace)
    assert 1 < len(groups) <= landing.MOST_GROUPS
    assert sorted(place for group in groups for place, *_ in group) == sorted(paths)
