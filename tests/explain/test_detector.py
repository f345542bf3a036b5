import numpy as np
import polars as pl
import pytest

from ids_core.explain.detector import explain, explained_output
from ids_core.explain.explanation import top_features
from tests.registered import flows, with_champion
from tests.trained import simulated_rows, small_detector


@pytest.fixture(scope="module", params=["stack", "dnn"])
def case(request):
    detector = small_detector(request.param)
    rows = simulated_rows(200, seed=9).filter(pl.col("_label") != "Benign").head(30)
    matrix = detector.encoder.matrix(rows)
    return detector, matrix, detector.predict(matrix), explain(detector, matrix)


def test_base_and_values_add_up_to_the_models_output(case):
    detector, matrix, targets, found = case
    output = explained_output(detector)(matrix)[np.arange(len(matrix)), targets]
    np.testing.assert_allclose(found.base + found.values.sum(1), output, atol=1e-4)


def test_a_row_gets_the_same_explanation_whatever_stands_beside_it(case):
    detector, matrix, _, found = case
    for rows in ([7], [20, 3, 3, 11]):
        np.testing.assert_allclose(explain(detector, matrix[rows]).values, found.values[rows], atol=1e-6)


def test_different_classes_get_different_attributions(case):
    detector, matrix, targets, found = case
    other = explain(detector, matrix, (targets + 1) % len(detector.classes))
    assert np.median([np.corrcoef(a, b)[0, 1] for a, b in zip(found.values, other.values, strict=True)]) < 0.5


def test_removing_the_top_features_hurts_more_than_removing_random_ones(case):
    detector, matrix, targets, found = case

    def probability_without(features):
        removed = np.zeros(matrix.shape, bool)
        np.put_along_axis(removed, features, True, axis=1)
        mixes = (np.where(removed, filler, matrix) for filler in detector.background[:20])
        return np.mean([detector.probabilities(mix)[np.arange(len(mix)), targets] for mix in mixes])

    at_random = top_features(np.random.default_rng(0).random(matrix.shape))
    assert probability_without(top_features(found.values)) < probability_without(at_random) - 0.1


def test_the_background_is_real_rows(case):
    detector = case[0]
    real = {row.tobytes() for row in detector.encoder.matrix(simulated_rows())}
    assert len(detector.background) == 100
    assert all(row.tobytes() in real for row in detector.background)


def test_the_command_writes_a_line_for_every_row_in_the_users_columns(ids, home, monkeypatch, tmp_path):
    with_champion(home, monkeypatch)
    log = flows(3, rows=40).with_columns(pl.col("Flow Duration").cast(pl.String))
    log[4, "Flow Duration"] = "abc"
    log.write_csv(tmp_path / "log.csv")

    outcome = ids("explain", tmp_path / "log.csv", "--out", tmp_path / "why.csv")
    ids("score", tmp_path / "log.csv", "--out", tmp_path / "scores.csv")

    why = pl.read_csv(tmp_path / "why.csv")
    assert outcome.status == 0
    assert "line 6" in outcome.err
    assert why.columns[:4] == ["row", "predicted_label", "base_value", "output"]
    assert set(why.columns[4:]) < set(log.columns)
    assert why["row", "predicted_label"].equals(
        pl.read_csv(tmp_path / "scores.csv")["row", "predicted_label"]
    )
    explained = why.drop_nulls()
    assert len(explained) == 39
    np.testing.assert_allclose(
        explained["base_value"] + explained[:, 4:].sum_horizontal(), explained["output"], atol=1e-5
    )
