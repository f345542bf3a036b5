import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from ids_core.robustness.agreement import agreement, shuffled_agreement
from ids_core.robustness.statistics import bootstrap_intervals, class_stability, paired_test, shuffled_means
from ids_core.settings.robustness import RobustnessSettings

SETTINGS = RobustnessSettings()


def by_the_paper(clean, attacked, k):
    first, second = (set(sorted(range(len(v)), key=lambda j: -abs(v[j]))[:k]) for v in (clean, attacked))
    kept = [j for j in first | second if np.sign(clean[j]) == np.sign(attacked[j])]
    tau = stats.kendalltau(abs(clean), abs(attacked)).statistic
    return tau, len(kept) / len(first | second), len(first & second) / len(first | second)


def noisy_pair(rows, features, noise=0.4):
    random = np.random.default_rng(0)
    clean = random.normal(size=features) + random.normal(0, 0.3, (rows, features))
    return clean.round(1), (clean + random.normal(0, noise, clean.shape)).round(1)


@given(
    st.integers(2, 25).flatmap(lambda size: arrays(float, (2, size), elements=st.integers(-3, 3))),
    st.integers(1, 12),
)
def test_agreement_is_scipys_tau_and_the_papers_sets_with_many_ties(pair, k):
    found, (tau, sign, jaccard) = agreement(pair[:1], pair[1:], k), by_the_paper(*pair, k)
    if np.isnan(tau):
        tau = float(not np.ptp(abs(pair), axis=1).any())
    assert [found.tau[0], found.sign[0], found.jaccard[0]] == pytest.approx([tau, sign, jaccard])
    assert found.stability[0] == pytest.approx((tau + sign) / 2)


@pytest.mark.parametrize("features", [127, 128, 129, 255, 256, 257, 400])
def test_wide_tables_do_not_overflow_the_narrow_types(features):
    clean = np.arange(1.0, features + 1)[None]
    assert agreement(clean, clean).tau[0] == 1
    assert agreement(clean, clean[:, ::-1]).tau[0] == -1


def test_reversed_signs_keep_tau_and_halve_stability():
    clean = np.random.default_rng(0).normal(size=(1, 30))
    found = agreement(clean, -clean)
    assert (found.tau[0], found.sign[0], found.jaccard[0], found.stability[0]) == (1, 0, 1, 0.5)


def test_a_shuffle_is_compared_as_the_shuffled_values_would_be():
    random = np.random.default_rng(0)
    clean, attacked = random.normal(size=(2, 4, 30))
    orders = np.array([random.permutation(30) for _ in range(3)])
    found = shuffled_agreement(clean, attacked, orders, 10)
    expected = [[by_the_paper(clean[r], attacked[r, order], 10) for r in range(4)] for order in orders]
    np.testing.assert_allclose(np.stack([found.tau, found.sign, found.jaccard], axis=-1), expected)


def test_the_null_is_the_same_in_blocks(monkeypatch):
    pair = noisy_pair(23, 20)
    whole = shuffled_means(*pair, 10, 30, np.random.default_rng(0))
    monkeypatch.setattr("ids_core.robustness.statistics._BLOCK_CELLS", 3000)
    np.testing.assert_allclose(shuffled_means(*pair, 10, 30, np.random.default_rng(0)), whole, atol=1e-12)


def test_intervals_are_scipys_percentile_bootstrap():
    values = np.random.default_rng(0).exponential(size=(2, 150)).round(1)
    expected = stats.bootstrap((values,), np.mean, axis=1, n_resamples=10_000, method="percentile", rng=1)
    found = bootstrap_intervals(values, 10_000, np.random.default_rng(2))
    np.testing.assert_allclose(found.T, expected.confidence_interval, atol=0.01)


def test_related_explanations_beat_every_shuffle_and_unrelated_ones_do_not():
    clean, attacked = noisy_pair(40, 40)
    related = class_stability(clean, attacked, SETTINGS, 0)
    unrelated = class_stability(clean, np.random.default_rng(5).normal(size=clean.shape), SETTINGS, 0)
    assert set(related.p_values.values()) == {1 / 201}
    assert abs(related.chance["tau"]) < 0.02
    assert related.intervals["stability"][0] < related.stability < related.intervals["stability"][1]
    assert unrelated.p_values["stability"] > 0.05


def test_one_row_of_one_feature_has_figures():
    found = class_stability(np.array([[0.5]]), np.array([[0.2]]), SETTINGS, 0)
    assert (found.stability, found.intervals["tau"], found.p_values["tau"]) == (1, (1, 1), 1)


@pytest.mark.parametrize("rows", [8, 60])
def test_the_paired_test_takes_rounding_for_ties(rows):
    first, second = np.random.default_rng(0).integers(0, 10, (2, rows))
    found = paired_test(first / 10, second / 10)
    assert found.wilcoxon_p == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert found.cohens_d == pytest.approx(stats.ttest_rel(first, second).statistic / np.sqrt(rows))


def test_attacks_that_never_differ_have_no_effect_size():
    found = paired_test(np.ones(20), np.ones(20))
    assert (found.wilcoxon_p, found.cohens_d) == (1, None)
