import numpy as np

from ids_core.features.examples import Examples
from ids_core.features.mixing import mixed_rows
from ids_core.models.recipes import DEFAULT

LABELS = np.repeat([0, 1, 2], [500, 300, 10])
EXAMPLES = Examples(np.tile(LABELS[:, None], 3).astype(np.float32), LABELS, np.ones(len(LABELS)), 3)


def test_a_mixed_flow_keeps_its_largest_packet_and_borrows_the_rest_from_its_own_side():
    made, labels = mixed_rows(
        EXAMPLES, ["Fwd Packet Length Max", "Fwd Packet Length Min", "Flow Duration"], 900, 0
    )
    assert (made[:, 0] == labels).all()
    assert set(zip(labels, made[:, 2], strict=True)) == {(0, 0), (1, 1), (1, 2), (2, 1), (2, 2)}
    assert np.bincount(labels).min() > 250


def test_other_logs_are_not_mixed():
    assert DEFAULT.for_features(["CPU", "PRI", "NICE"]).mixed_share == 0


def test_thinning_keeps_benign_rows_small_classes_and_the_mix():
    thinned = EXAMPLES.thinned(0.25, 20, 0)
    benign, large, small = np.bincount(thinned.labels)
    assert (benign, small) == (500, 10)
    assert 50 < large < 100
    np.testing.assert_allclose(thinned.mix, EXAMPLES.mix, atol=0.06)
