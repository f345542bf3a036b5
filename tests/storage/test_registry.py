import socket
import subprocess
import sys
from threading import Thread

import pytest

from ids_core.errors import StorageError
from ids_core.storage.registry import Registry, TrainingData


def fill(registry, folder, name="zeek-dnn"):
    (folder / "model").mkdir(parents=True)
    (folder / "model" / "weights").write_text("1 2 3")
    data = [TrainingData("monday.csv", "abc123", "s3://logs/batches/abc123", 10)]
    added = [registry.add(name, folder, {"run": run}, {"seed": 0}, {"f1": 0.5}, data) for run in "abc"]
    registry.set_champion(added[1])
    registry.tag(added[0], "status", "refused")


def check(registry, name="zeek-dnn"):
    versions = registry.versions(name)
    assert [(each.number, each.champion) for each in versions] == [(1, False), (2, True), (3, False)]
    assert versions[0].tags == {"run": "a", "status": "refused"}
    assert registry.champion(name) == versions[1]
    assert registry.champion("zeek-stack") is None
    with registry.reading(versions[1], "model") as folder:
        assert (folder / "weights").read_text() == "1 2 3"


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a home")
    registry = Registry(f"sqlite:///{folder}/mlflow.db", folder / "artifacts")
    fill(registry, folder / "files")
    return registry


def test_an_embedded_registry_keeps_versions_tags_files_and_the_alias(embedded):
    check(embedded)


def test_a_server_does_the_same_and_prints_nothing(embedded, tmp_path, monkeypatch, capfd):
    from mlflow.server import app, handlers
    from werkzeug.serving import make_server

    monkeypatch.chdir(tmp_path)
    handlers.initialize_backend_stores(embedded.uri, embedded.uri, str(tmp_path / "served"))
    server = make_server("127.0.0.1", 0, app)
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        registry = Registry(f"http://127.0.0.1:{server.port}")
        fill(registry, tmp_path / "files", "served-dnn")
        check(registry, "served-dnn")
    finally:
        server.shutdown()
    assert capfd.readouterr().out == ""


def test_reading_the_tables_directly_agrees_with_mlflow(embedded):
    def plain(rows):
        return sorted((int(number), *rest, bool(champion)) for number, *rest, champion in rows)

    assert plain(embedded._read_sqlite("zeek-dnn")) == plain(embedded._read_client("zeek-dnn"))


def test_a_version_deleted_in_mlflow_is_gone(embedded, tmp_path):
    version = embedded.add("other-dnn", tmp_path, {}, {}, {})
    embedded._client.delete_model_version("other-dnn", version.number)
    assert embedded.versions("other-dnn") == []


def test_finding_the_champion_does_not_import_mlflow(embedded):
    code = (
        "import sys; from ids_core.storage.registry import Registry; "
        f"print(Registry({embedded.uri!r}).champion('zeek-dnn').number, 'mlflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["2", "False"]


def test_looking_into_an_empty_home_creates_nothing(tmp_path):
    assert Registry(f"sqlite:///{tmp_path}/mlflow.db").versions("zeek-dnn") == []
    assert not (tmp_path / "mlflow.db").exists()


def test_a_server_that_is_away_is_a_passing_fault_and_its_password_stays_secret(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        registry = Registry(f"http://me:hunter2@127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(StorageError, match=r"MLflow at http://127\.0\.0\.1") as raised:
            registry.champion("zeek-dnn")
    assert "hunter2" not in str(raised.value)
