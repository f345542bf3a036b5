import pytest

from ids_core.demo.simulate import simulate_flows
from tests.trained import tiny_settings


def test_train_reports_the_model_and_registers_it_once(ids, home, monkeypatch):
    small = {
        "IDS_ROBUSTNESS__ROWS": "60",
        "IDS_ROBUSTNESS__EXPLAINED_ROWS": "20",
        "IDS_ROBUSTNESS__QUERIES": "2",
    }
    for name, value in (tiny_settings | small).items():
        monkeypatch.setenv(name, value)
    simulate_flows(2000, 0).write_csv(home / "flows.csv")
    ids("ingest", home / "flows.csv")

    [result] = ids("train", "--model", "dnn", "--json").json
    assert (result["model"], result["version"]) == ("dnn", 1)
    assert "Flow Duration" in result["features"]
    assert "address" in result["excluded_features"]["Src IP"]
    assert 0 < result["seconds"]["fit"] <= result["seconds"]["total"]

    again = ids("train", "--model", "dnn")
    assert "cicflow-dnn version 1 (SIMULATED)" in again.out
    assert f"macro-F1 {result['metrics']['macro_f1']:.4f}" in again.out


@pytest.mark.parametrize(("arguments", "status"), [([], 1), (["--recipe", "mine"], 2), (["--seed", "-1"], 2)])
def test_train_refuses_with_a_message_and_no_output(ids, arguments, status):
    outcome = ids("train", "--json", *arguments)
    assert (outcome.status, outcome.out) == (status, "")
    assert outcome.err.strip()
