import json
import os
import subprocess
import sys

import polars as pl
import pytest
from sklearn.metrics import f1_score

from tests.registered import flows, with_champion

ROWS = 400


@pytest.fixture
def ws(home, monkeypatch):
    return with_champion(home, monkeypatch)


@pytest.fixture
def day(tmp_path):
    flows(1, ROWS).write_csv(tmp_path / "day.csv")
    return tmp_path / "day.csv"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "scores.csv"


def test_scores_and_evaluation_tell_the_same_story(ws, ids, day, out):
    scored = ids("score", day, "--out", out, "--json")
    lines = pl.read_csv(out)
    assert lines.columns == ["row", "predicted_label", "attack_probability", "alert", "rejected"]
    assert lines["row"].to_list() == list(range(1, ROWS + 1))
    assert (scored.json["alerts"], scored.err) == (lines["alert"].sum(), "")

    truth = pl.read_csv(day)["Label"].replace("BENIGN", "Benign")
    found = ids("evaluate", day, "--json").json
    assert found["macro_f1"] == pytest.approx(f1_score(truth, lines["predicted_label"], average="macro"))
    assert found["missed_attacks"] == ((truth != "Benign") & ~lines["alert"]).sum()
    assert found["false_alarms"] == ((truth == "Benign") & lines["alert"]).sum()
    assert found["classes"]["DDoS"]["rows"] == (truth == "DDoS").sum()
    assert f"{found['macro_f1']:.4f}" in ids("evaluate", day).out


def test_evaluating_on_the_training_file_says_so(ws, ids):
    found = ids("evaluate", ws.settings.home / "night-0.csv", "--json").json
    assert found["seen_rows"] > found["rows"] / 2
    assert found["unseen"]["rows"] == found["rows"] - found["seen_rows"]


def test_a_bad_row_keeps_its_line_and_changes_no_other(ws, ids, day, out):
    ids("score", day, "--out", out)
    clean = pl.read_csv(out)
    rows = pl.read_csv(day, infer_schema=False).drop("Label")
    rows[2, "Flow Duration"] = "abc"
    rows.write_csv(day)
    scored, lines = ids("score", day, "--out", out), pl.read_csv(out)
    assert (scored.status, "line 4 (row 3)" in scored.err, "abc" in scored.err) == (0, True, True)
    assert lines.row(2) == (3, None, None, False, True)
    others = pl.col("row") != 3
    assert lines.filter(others)["predicted_label"].equals(clean.filter(others)["predicted_label"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "no such"),
        (lambda file: file.write_text(""), "empty"),
        (lambda file: pl.read_csv(file).clear().write_csv(file), "no rows"),
        (lambda file: file.write_text("name,age\nAda,36\n"), "columns"),
        (lambda file: pl.read_csv(file).drop("Flow IAT Max").write_csv(file), "Flow IAT Max"),
    ],
)
def test_a_bad_file_gets_one_message_and_earlier_scores_are_kept(ws, ids, day, out, spoil, cause):
    out.write_text("earlier scores")
    spoil(day)
    for refused in (ids("score", day, "--out", out), ids("evaluate", day, "--json")):
        assert (refused.status, refused.out, refused.err.count("\n")) == (1, "", 1)
        assert "day.csv" in refused.err
        assert cause.lower() in refused.err.lower()
    assert out.read_text() == "earlier scores"
    assert not list(out.parent.glob(".*"))


def test_what_cannot_be_done_is_said(ws, ids, day, out):
    before = day.read_bytes()
    assert "is the file being scored" in ids("score", day, "--out", day).err
    assert day.read_bytes() == before
    assert "folder that exists" in ids("score", day, "--out", out / "x.csv").err
    assert "has no dnn model yet" in ids("score", day, "--out", out, "--model", "dnn").err
    assert ids("score", day, "--out", out, "--model", "forest").status == 2
    pl.read_csv(day).drop("Label").write_csv(day)
    assert "no row has a label" in ids("evaluate", day).err


def test_scoring_with_no_model_says_how_to_get_one(ids, day, out):
    for _ in range(2):
        refused = ids("score", day, "--out", out)
        assert (refused.status, "ids train" in refused.err, out.exists()) == (1, True, False)
        ids("ingest", day)


def test_the_mlflow_model_scores_raw_rows_in_a_new_process(ws, ids, day, out, tmp_path):
    code = f"""
import json, mlflow, pandas
model = mlflow.pyfunc.load_model("models:/cicflow-stack@champion")
rows = pandas.read_csv({str(day)!r})
bare = rows.drop(columns=["Label", "Flow ID", "Src IP", "Dst IP", "Src Port", "Dst Port", "Timestamp"])
bare = bare.astype({{"Flow Duration": object}}).set_index(rows.index + 100)
bare.loc[100, "Flow Duration"] = "abc"
print(json.dumps([json.loads(model.predict(each).to_json(orient="index")) for each in (rows, bare)]))
"""
    environment = os.environ | {"MLFLOW_TRACKING_URI": ws.registry.uri, "IDS_HOME": str(tmp_path / "unused")}
    whole, bare = json.loads(
        subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path)
    )
    ids("score", day, "--out", out)
    expected = pl.read_csv(out)
    assert bare["100"]["rejected"]
    for scores in (whole, bare):
        found = pl.DataFrame(list(scores.values()))[1:]
        assert found["predicted_label"].equals(expected["predicted_label"][1:])
        assert found["attack_probability"].to_list() == pytest.approx(
            expected["attack_probability"][1:], abs=1e-5
        )
    assert not (tmp_path / "unused").exists()
