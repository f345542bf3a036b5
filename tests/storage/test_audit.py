import sqlite3
from contextlib import closing

import pytest

from ids_core.jobs.audit import list_entries, record
from ids_core.storage import audit, keys


@pytest.fixture
def tamper(workspace, home):
    """A trail of five entries, and a way to change it as the database's owner could."""
    for number in range(1, 6):
        record(workspace, "analyst", "verdict", f"incident {number}", {"number": number})

    def run(statement, *values):
        with closing(sqlite3.connect(home / "nightshift.db")) as connection, connection:
            for change in ("update", "delete"):
                connection.execute(f"DROP TRIGGER IF EXISTS audit_no_{change}")
            connection.execute(statement, values)

    return run


def test_an_untouched_trail_is_intact(tamper, ids):
    assert ids("audit", "verify", "--json").json == {"intact": True, "entries": 5, "problems": []}
    assert ids("audit", "list", "incident 2", "--json").json[0]["detail"] == {"number": 2}


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        *[
            (f"UPDATE audit SET {column} = 'x' WHERE number = 3", "entry 3 was edited")
            for column in ("at", "actor", "action", "subject", "detail", "previous", "hash")
        ],
        ("DELETE FROM audit WHERE number = 1", "entry 1 was removed"),
        ("DELETE FROM audit WHERE number IN (2, 3)", "entries 2 to 3 were removed"),
        ("DELETE FROM audit WHERE number = 5", "entry 5 was cut off the end"),
        ("DELETE FROM audit", "entries 1 to 5 were cut off the end"),
    ],
)
def test_a_change_is_found_and_named(tamper, ids, statement, problem):
    tamper(statement)
    outcome = ids("audit", "verify")
    assert outcome.status == 1
    assert problem in outcome.out


@pytest.mark.parametrize(("number", "problem"), [(3, "does not follow entry 3"), (5, "end was rewritten")])
def test_an_edit_with_a_fresh_hash_is_found(tamper, workspace, ids, number, problem):
    entry = list_entries(workspace)[number - 1] | {"detail": "{}"}
    tamper("UPDATE audit SET detail = '{}', hash = ? WHERE number = ?", audit._hash(entry), number)
    assert problem in ids("audit", "verify").out


def test_later_entries_do_not_hide_a_cut(tamper, workspace, ids):
    tamper("DELETE FROM audit WHERE number > 3")
    for number in range(4):
        record(workspace, "analyst", "verdict", f"later {number}", {})
        assert ids("audit", "verify").status == 1


def test_a_missing_copy_of_the_head_is_a_problem(tamper, home, ids):
    (home / "store" / keys.AUDIT_HEAD).unlink()
    assert "missing from the store" in ids("audit", "verify").out


def test_a_retried_step_is_recorded_once(workspace):
    for _ in range(2):
        record(workspace, "nightshift", "promote", "edge-stack", {"version": 1}, once=True)
    assert len(list_entries(workspace)) == 1
