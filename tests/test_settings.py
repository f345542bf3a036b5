import pytest

from ids_core.errors import NightshiftError
from ids_core.settings import load_settings


def test_a_variable_wins_over_the_file(home, monkeypatch):
    (home / "ids.toml").write_text('store = "from-file"\ns3_endpoint = "http://127.0.0.1:1"')
    monkeypatch.setenv("IDS_STORE", "from-variable")
    settings = load_settings()
    assert (settings.store, settings.s3_endpoint) == ("from-variable", "http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("stor = 'x'", "stor: no such setting"),
        ("[training]\nsead = 1", "training.sead: no such setting"),
        ("store = ", r"ids\.toml: .*end of document"),
        ("home = '/elsewhere'", "set IDS_HOME"),
    ],
)
def test_a_mistake_in_the_file_is_named(home, written, message):
    (home / "ids.toml").write_text(written)
    with pytest.raises(NightshiftError, match=message):
        load_settings()


@pytest.mark.parametrize(
    ("name", "message"),
    [("IDS_STOR", "did you mean IDS_STORE"), ("IDS_TRAINING__SEAD", "training.sead: no such setting")],
)
def test_a_misspelt_variable_is_named(monkeypatch, name, message):
    monkeypatch.setenv(name, "1")
    with pytest.raises(NightshiftError, match=message):
        load_settings()


def test_a_password_is_not_shown(monkeypatch):
    monkeypatch.setenv("IDS_DATABASE", "postgresql://ids:hunter2@localhost/ids")
    assert "hunter2" not in repr(load_settings())
