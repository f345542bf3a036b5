import json
import os
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

from ids_core.cli.app import main
from ids_core.jobs.workspace import Workspace

for name in [name for name in os.environ if name.startswith(("IDS_", "AWS_", "AIRFLOW", "MLFLOW_TRACKING"))]:
    if name != "IDS_DATASETS":
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    MLFLOW_ALLOW_PICKLE_DESERIALIZATION="false",
    # Test workers share the cores, and OpenMP threads that spin on a busy core slow everything manyfold.
    IDS_THREADS="1",
    OMP_NUM_THREADS="1",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a home of its own."""
    monkeypatch.setenv("IDS_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def workspace(home):
    return Workspace()


@pytest.fixture(scope="session")
def datasets():
    if not os.environ.get("IDS_DATASETS"):
        pytest.skip("IDS_DATASETS does not name the folder of real logs")
    return Path(os.environ["IDS_DATASETS"])


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3_workspace(s3_server, home, monkeypatch):
    """A workspace whose store is a new bucket. Commands run by the same test use it too."""
    monkeypatch.setenv("IDS_STORE", f"s3://{uuid4().hex}/nightshift")
    monkeypatch.setenv("IDS_S3_ENDPOINT", s3_server)
    workspace = Workspace()
    workspace.store.client.create_bucket(Bucket=workspace.store.bucket)
    return workspace


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def ids(capfd):
    """Runs the `ids` command in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
