import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from uuid import uuid4

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ids_core.errors import NightshiftError, StorageError
from ids_core.storage import audit, incidents, nights
from ids_core.storage.database import REVISION, exclusive, open_database, transaction
from ids_core.storage.tables import metadata

DAY = date(2026, 3, 1)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """PostgreSQL is tested where NIGHTSHIFT_TEST_POSTGRES names a server on which databases may be made."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/night.db"
        return
    if not os.environ.get("NIGHTSHIFT_TEST_POSTGRES"):
        pytest.skip("NIGHTSHIFT_TEST_POSTGRES does not name a PostgreSQL server")
    server, name = sa.make_url(os.environ["NIGHTSHIFT_TEST_POSTGRES"]), f"test_{uuid4().hex}"
    engine = sa.create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield server.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def row(id, **values):
    fixed = {"fingerprint": "f", "source": "edge", "label": "DDoS", "parties": "10.0.0.1", "alerts": 1}
    return {"id": id, **fixed, "severity": 0.5, "decision": "queue", "status": "open", "record": {}} | values


def test_the_migrations_make_exactly_the_tables_that_the_code_uses(url):
    with open_database(url).connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION


def test_writers_that_start_together_on_a_new_database_make_one_chain(url):
    def write(name):
        engine = open_database(url)
        for number in range(5):
            with transaction(engine) as connection:
                audit.append(connection, [audit.Event(name, "test", str(number), {})])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with open_database(url).connect() as connection:
        head = audit.head(connection)
        assert (head.number, audit.find_breaks(connection, head)) == (20, [])


def test_only_one_holder_is_inside_a_lock(url):
    engine, inside, seen = open_database(url), [], []

    def hold(name):
        with exclusive(engine, "report"):
            inside.append(name)
            time.sleep(0.05)
            seen.append(len(inside))
            inside.remove(name)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(hold, "abc"))
    assert seen == [1, 1, 1]


def test_a_failed_transaction_leaves_nothing(url):
    engine = open_database(url)

    def fail():
        with transaction(engine) as connection:
            incidents.add(connection, [row("a")])
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail()
    with engine.connect() as connection:
        assert incidents.count(connection, incidents.Filter()) == 0


@pytest.mark.parametrize("change", ["UPDATE audit SET actor = 'x'", "DELETE FROM audit"])
def test_the_database_refuses_to_change_the_audit_trail(url, change):
    with transaction(open_database(url)) as connection:
        audit.append(connection, [audit.Event("a", "test", "s", {"text": "\0 \u00e9"})])
        with pytest.raises(sa.exc.DBAPIError, match="append-only"):
            connection.exec_driver_sql(change)


def test_incidents_are_ranked_searched_and_labelled_by_their_last_verdict(url):
    rows = [
        row("aa", record={"rows_key": "k"}),
        row("ab", severity=0.9, parties="100%\0"),
        row("b", alerts=9),
    ]
    now = datetime.now(UTC)
    with transaction(open_database(url)) as connection:
        incidents.add(connection, rows)
        nights.add_edition(connection, DAY, 1, "basis", now)
        assert [found.id for found in incidents.of_night(connection, DAY)] == ["ab", "b", "aa"]
        assert [found.id for found in incidents.select(connection, incidents.Filter(search="0%"), 9)] == [
            "ab"
        ]
        assert incidents.known_fingerprints(connection, [*map(str, range(2000)), "f"]) == {"f"}
        with pytest.raises(NightshiftError, match="several"):
            incidents.find(connection, "a")

        for verdict, label in (("true-positive", "DDoS"), ("false-positive", "Benign")):
            incidents.add_verdict(connection, incidents.Verdict("aa", verdict, label, "analyst", "", now))
        assert list(map(tuple, incidents.standing_labels(connection, "edge"))) == [("aa", "k", "Benign")]
        assert incidents.verdicts_on(connection, "aa")[0].at == now
        assert incidents.left_open(connection, date(2026, 3, 2), 1)[0] == 2


def test_a_night_is_sealed_once_it_is_past_and_had_a_batch_or_a_successor(url):
    tomorrow, now = date(2026, 3, 2), datetime.now(UTC)
    with transaction(open_database(url)) as connection:
        nights.add_edition(connection, DAY, 1, "blind", now)
        assert not nights.is_sealed(connection, DAY, today=tomorrow)
        nights.add_batches(connection, [{"source": "edge", "id": "b"}], quarantined=False)
        nights.add_edition(connection, DAY, 2, "scored", now)
        assert nights.is_sealed(connection, DAY, today=tomorrow)
        assert not nights.is_sealed(connection, DAY, today=DAY)
        assert nights.last_nights(connection) == {"edge": DAY}


def test_a_database_from_a_newer_version_is_refused(url):
    with transaction(open_database(url)) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(NightshiftError, match="newer Nightshift"):
        open_database(url)


def test_an_outage_is_a_storage_error_that_holds_no_password():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match=r"127\.0\.0\.1") as raised:
            open_database(f"postgresql://ids:hunter2@127.0.0.1:{refusing.getsockname()[1]}/ids")
    assert "hunter2" not in str(raised.value)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "night.db").write_text("not a database" * 100)
    with pytest.raises(StorageError, match=r"night\.db"):
        open_database(f"sqlite:///{tmp_path}/night.db")


@pytest.mark.parametrize("address", ["hunter2", "mysql://ids:hunter2@127.0.0.1/ids", "sqlite://"])
def test_an_address_of_another_kind_is_refused(address):
    with pytest.raises(NightshiftError, match="expected sqlite") as raised:
        open_database(address)
    assert "hunter2" not in str(raised.value)
