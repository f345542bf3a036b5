import numpy as np
import pytest
import torch
from opacus.accountants import PRVAccountant, RDPAccountant
from scipy import stats
from scipy.special import logsumexp

from ids_core.federated import entropy
from ids_core.federated.accounting import ORDERS, Mechanism, cost, epsilon
from ids_core.federated.declarations import declare_classes
from ids_core.federated.plan import PARTS, Plan, part_of
from ids_core.settings.federation import FederationSettings
from tests.sites import CLASSES, FEATURES


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_epsilon_is_what_opacus_gives_and_no_less_than_the_tight_figure():
    mechanisms = [Mechanism(noise=4, rate=0.2, steps=100), Mechanism(noise=5)]
    found = epsilon(cost(mechanisms), 1e-5)
    loose, tight = RDPAccountant(), PRVAccountant()
    loose.history = tight.history = [(each.noise, each.rate, each.steps) for each in mechanisms]
    assert found == pytest.approx(loose.get_epsilon(1e-5), rel=0.01)
    assert tight.get_epsilon(1e-5, eps_error=0.05) < found


@pytest.mark.parametrize(("noise", "rate"), [(2, 0.2), (12, 0.2), (1, 0.01), (3, 1)])
def test_a_windowed_cost_bounds_the_divergence_of_a_gradient_turned_round(noise, rate):
    x, step = np.linspace(-300, 300, 120_001, retstep=True)
    one, other = (
        logsumexp(
            [stats.norm.logpdf(x, 0, noise), stats.norm.logpdf(x, side, noise)], 0, [[1 - rate], [rate]]
        )
        for side in (1, -1)
    )
    orders = ORDERS[ORDERS <= 32]
    exact = np.array([(logsumexp(a * one + (1 - a) * other) + np.log(step)) / (a - 1) for a in orders])
    assert (cost([Mechanism(noise=noise, rate=rate, windowed=True)])[: len(orders)] >= exact - 1e-9).all()
    assert cost([Mechanism(noise=noise, rate=rate)])[0] < exact[0]  # one row, one example would be too little


@pytest.mark.parametrize(("target", "declared"), [(3, 30_000), (0.1, 500), (100, 10**8)])
def test_all_of_a_runs_releases_together_spend_its_epsilon_and_no_more(target, declared):
    settings = FederationSettings(epsilon=target)
    plan = Plan.draw_up(FEATURES, declare_classes(CLASSES), {"a": declared}, settings, 400_000)
    for part in PARTS:
        used = [each for stage in plan.stages if part_of(stage) == part for each in plan.mechanisms(stage)]
        assert 0.99 * target < epsilon(cost(used), plan.delta) <= target


def test_noise_is_standard_normal_and_follows_no_seed():
    def draw():
        torch.manual_seed(0)
        np.random.seed(0)
        return entropy.gaussian((50_000,))

    first, second = draw(), draw()
    assert stats.kstest(first, "norm").pvalue > 1e-6
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


def test_each_example_is_sampled_by_itself():
    sizes = [len(entropy.poisson_sample(100, 0.2)) for _ in range(3000)]
    assert np.mean(sizes) == pytest.approx(20, abs=0.5)
    assert np.var(sizes) == pytest.approx(16, abs=3)
