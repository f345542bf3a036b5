import pytest

from ids_core.robustness import realistic
from tests.registered import flows, with_champion


@pytest.fixture
def day(home, monkeypatch, tmp_path):
    with_champion(home, monkeypatch)
    flows(1, 300).write_csv(tmp_path / "day.csv")
    return tmp_path / "day.csv"


def test_json_has_the_four_conditions_and_the_clean_figures_of_evaluate(ids, day):
    found, evaluated = ids("stability", day, "--json").json, ids("evaluate", day, "--json").json
    assert list(found) == ["clean", "fgsm", "pgd", "realistic"]
    assert "classes" not in found["clean"]
    assert found["clean"]["macro_f1"] == pytest.approx(evaluated["macro_f1"])
    assert found["clean"]["false_positive_rate"] == pytest.approx(evaluated["false_positive_rate"])
    for attack in ("fgsm", "pgd", "realistic"):
        assert found[attack]["classes"].keys() == evaluated["classes"].keys()
        for figures in found[attack]["classes"].values():
            assert figures["stability"] == pytest.approx((figures["tau"] + figures["sign"]) / 2)
            assert 0 <= figures["jaccard"] <= 1
    assert [point["epsilon"] for point in found["pgd"]["sweep"]] == [0.01, 0.05]
    assert f"{found['pgd']['macro_f1']:.3f}" in ids("stability", day).out


def test_a_class_that_the_model_never_saw_is_attacked_too(ids, day, monkeypatch):
    day.write_text(day.read_text().replace("DDoS", "Heartbleed"))
    monkeypatch.delitem(realistic._METERS, "cicflow")
    found = ids("stability", day, "--json").json
    assert "Heartbleed" in found["pgd"]["classes"]
    assert (found["realistic"]["macro_f1"], found["realistic"]["classes"]) == (None, {})
    assert "flow format" in found["realistic"]["note"]


def test_a_file_without_labels_is_refused(ids, day):
    flows(1, 50).drop("Label").write_csv(day)
    refused = ids("stability", day, "--json")
    assert (refused.status, refused.out) == (1, "")
    assert "day.csv: no valid row has a label" in refused.err
