import pytest

from ids_core.errors import InputError
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.inference import infer_table
from tests.logs import read, records_of, save, table


def roles(path):
    schema = infer_table(records_of(path), SourceSettings()).schema
    return {column.name: column.role for column in schema.columns}


@pytest.mark.parametrize(
    ("columns", "settings", "attack"),
    [
        ({"label": (0, 1), "type": ("normal", "dos")}, {}, "dos"),
        ({"Label": (0, 1), "Attack": ("Benign", "DoS")}, {}, "DoS"),
        ({"attack_cat": (None, "Worms"), "label": (0, 1)}, {}, "Worms"),
        ({"attack": (0.0, 1.0)}, {}, "1"),
        ({"class": ("NORMAL", "anomaly")}, {}, "anomaly"),
        ({"verdict": ("ok", "bad")}, {"label_column": "Verdict", "benign_label": "OK"}, "bad"),
        ({"label": (1, 0)}, {"benign_label": "1"}, "0"),
    ],
)
def test_the_label_and_its_benign_value_are_found(tmp_path, columns, settings, attack):
    rows = read(save(tmp_path / "t.csv", table(**columns)), **settings)
    assert rows["_label"].to_list() == [attack, "Benign", "Benign"] * 20
    assert [name for name in rows.columns if name[0] != "_"] == ["load", "mode"]


def test_a_column_that_restates_the_label_under_any_name_is_no_feature(tmp_path):
    found = roles(
        save(tmp_path / "t.csv", table(label=(0, 1), colour=("green", "red"), type=["a", "b", "c", "d"] * 15))
    )
    assert (found["colour"], found["type"]) == ("label", "feature")


def test_addresses_ports_times_and_ids_are_no_features(tmp_path):
    frame = table(
        label=(0, 1),
        id=range(60),
        ts=range(1_600_000_000, 1_600_000_060),
        IPV4_SRC_ADDR=["192.0.2.1"] * 60,
        peer=["2001:db8::1"] * 60,
        L4_DST_PORT=["0x50"] * 60,
    )
    path = save(tmp_path / "t.csv", frame)
    assert [name for name, role in roles(path).items() if role == "feature"] == ["load", "mode"]
    row = read(path).row(0, named=True)
    assert (row["_actor"], row["_target_port"], row["_time"].year) == ("192.0.2.1", 80, 2020)


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"verdict": ("ok", "bad")}, "--label-column"),
        ({"label": ("ok", "bad")}, "only bad, ok; name it with --benign-label"),
        ({"label": (0, 1), "attack": (1, 0)}, "disagree"),
        ({"label": (0, 1), "time": ["01/02/2024 10:00"] * 60}, "day_first"),
        ({"label": (0, 1), "LOAD": range(60)}, "two columns called LOAD"),
    ],
)
def test_an_unclear_table_is_refused_with_advice(tmp_path, columns, advice):
    with pytest.raises(InputError, match=advice):
        roles(save(tmp_path / "t.csv", table(**columns)))
