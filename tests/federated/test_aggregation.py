import numpy as np
import pytest
from safetensors.numpy import save

from ids_core.evaluation.federated import judge, noised_metrics
from ids_core.federated.aggregation import RejectedUpdateError, check, merge, shapes
from ids_core.federated.stages import EVALUATION
from ids_core.federated.state import MODELS
from ids_core.settings.gate import GateSettings
from tests.sites import surveyed

ROUND = "round-01"


def shifted(by):
    return {model: surveyed().arrays[model] + np.float32(by) for model in MODELS}


def test_weights_are_averaged_by_declared_size():
    merged = merge(surveyed(), ROUND, {"large": shifted(1), "small": shifted(5)})
    for model in MODELS:
        np.testing.assert_allclose(merged.arrays[model], shifted(2)[model], atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda update: b"not weights", "malformed"),
        (lambda update: save(update)[:-4], "malformed"),
        (lambda update: save({"classifier": update["classifier"]}), "malformed"),
        (lambda update: save(update | {"rows": np.zeros(3, np.float32)}), "malformed"),
        (lambda update: save(update | {"classifier": update["classifier"][1:]}), "malformed"),
        (lambda update: save(update | {"classifier": update["classifier"].astype(np.int32)}), "malformed"),
        (
            lambda update: save(update | {"autoencoder": update["autoencoder"] * np.nan}),
            "non-finite: autoencoder",
        ),
        (
            lambda update: save(update | {"classifier": update["classifier"] + 1e30}),
            "oversized: the classifier",
        ),
    ],
)
def test_a_bad_update_is_rejected_with_its_fault(spoil, cause):
    update = shifted(1e-3)
    assert check(surveyed(), ROUND, "small", save(update)).keys() == set(MODELS)
    with pytest.raises(RejectedUpdateError, match=cause):
        check(surveyed(), ROUND, "small", spoil(update))


@pytest.mark.parametrize("count", [-1e4, 1e9])
def test_impossible_counts_are_rejected(count):
    update = {
        name: np.full(shape, count, np.float32)
        for name, shape in shapes(surveyed(), EVALUATION, None).items()
    }
    with pytest.raises(RejectedUpdateError, match="declared size"):
        check(surveyed(), EVALUATION, "small", save(update))


def evaluated(alerts, rival_alerts=None):

    confusion = np.zeros((6, 5))
    confusion[:2, :2] = alerts
    update = {"alerts": np.array(alerts), "confusion": confusion}
    if rival_alerts:
        update |= {"rival_alerts": np.array(rival_alerts), "rival_right": np.array([np.trace(rival_alerts)])}
    return merge(surveyed(), EVALUATION, {"large": update}, surveyed() if rival_alerts else None)


def test_metrics_follow_from_the_counts_and_pass_over_classes_lost_in_noise():
    metrics = noised_metrics(evaluated([[990, 10], [50, 950]]))
    assert metrics["accuracy"] == pytest.approx(0.97)
    assert (metrics["attack_recall"], metrics["false_positive_rate"]) == (0.95, 0.01)
    assert metrics["macro_f1"] == pytest.approx((1980 / 2040 + 1900 / 1960) / 2)


@pytest.mark.parametrize(
    ("alerts", "rival", "fault"),
    [
        ([[990, 10], [5, 995]], None, None),
        ([[500, 500], [480, 520]], None, "it alerts on 52.0% of attacks"),
        ([[990, 10], [-1, 4]], None, "too few"),
        ([[990, 10], [9, 991]], [[993, 7], [5, 995]], None),
        ([[990, 10], [80, 920]], [[990, 10], [5, 995]], "attack recall is 0.9200"),
        ([[950, 50], [5, 995]], [[990, 10], [5, 995]], "false-alarm rate is 0.0500"),
    ],
)
def test_the_gate_refuses_an_unsound_or_worse_model_but_allows_for_noise(alerts, rival, fault):
    verdict = judge(evaluated(alerts, rival), 1 if rival else None, GateSettings())
    assert (fault in " ".join(verdict.faults)) if fault else verdict.passed
