import numpy as np
import pytest
import torch

from ids_core.errors import InputError
from ids_core.evaluation.metrics import macro_f1
from ids_core.models.detector import Detector
from ids_core.sources.schema import LABEL
from tests.trained import simulated_rows, small_detector


@pytest.fixture(scope="module")
def rows():
    return simulated_rows(1000, seed=1)


@pytest.mark.parametrize("kind", ["stack", "dnn"])
def test_a_saved_detector_runs_no_code_and_scores_new_rows_the_same(kind, rows, tmp_path):
    detector = small_detector(kind)
    detector.save(tmp_path / "model")
    assert {file.suffix for file in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    scores = Detector.load(tmp_path / "model").score(rows)
    assert scores.equals(detector.score(rows))
    assert macro_f1(rows[LABEL].to_numpy(), scores["predicted_label"].to_numpy()) > 0.6
    assert (scores["confidence"] <= scores["attack_probability"] + 1e-9).all()
    assert detector.score(rows.clear()).schema == scores.schema


@pytest.mark.parametrize("name", ["forest.safetensors", "detector.json"])
def test_a_damaged_file_is_named(name, tmp_path):
    small_detector("stack").save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=name):
        Detector.load(tmp_path)


def test_scores_do_not_depend_on_the_cores_or_the_other_rows(rows):
    detector = small_detector("stack")
    matrix = detector.encoder.matrix(rows)
    torch.set_num_threads(2)
    try:
        together = detector.probabilities(np.tile(matrix, (9, 1)))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    np.testing.assert_allclose(together[-len(matrix) :], detector.probabilities(matrix), atol=1e-4)


def test_a_detector_knows_the_rows_that_it_has_seen(rows):
    detector = small_detector("stack")
    assert 0.85 < detector.has_seen(simulated_rows()).mean() < 0.95
    assert detector.has_seen(rows).mean() < 0.2
