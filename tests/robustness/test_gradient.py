import numpy as np
import pytest
from art.attacks.evasion import FastGradientMethod, ProjectedGradientDescent

from ids_core.models.network_training import fit_network
from ids_core.robustness.box import Box
from ids_core.robustness.gradient import fgsm, label_lead, pgd
from tests.robustness.toolbox import min_max, toolbox_classifier
from tests.robustness.toys import QUICK, toy_table


def trained(category, **changes):
    matrix, labels, encoder = toy_table(category=category)
    network = fit_network(matrix, labels, 3, encoder, QUICK.model_copy(update=changes), 0)
    return network, matrix, labels, encoder


@pytest.mark.parametrize("scaling", ["minmax", "log", "range"])
@pytest.mark.parametrize("epsilon", [0.01, 0.1])
def test_attacks_are_the_toolboxs_in_min_max_space_whatever_the_scaling(scaling, epsilon):
    network, matrix, labels, encoder = trained(
        False, scaling=scaling, epochs=4, batch_norm=scaling == "minmax"
    )
    classifier, box = toolbox_classifier(network, encoder), Box.of(encoder, epsilon)
    references = {
        fgsm: FastGradientMethod(classifier, eps=epsilon, batch_size=600),
        pgd: ProjectedGradientDescent(
            classifier, eps=epsilon, eps_step=epsilon / 10, max_iter=10, batch_size=600, verbose=False
        ),
    }
    for attack, reference in references.items():
        expected = reference.generate(min_max(matrix, encoder), labels)
        found = min_max(attack(network, matrix, labels, box), encoder)
        # A gradient within rounding of zero may take either sign.
        assert (np.abs(found - expected).max(axis=1) < 1e-5).mean() > 0.99


def test_rows_stay_in_the_box_and_categories_stay_put():
    network, matrix, labels, encoder = trained(True, scaling="minmax")
    matrix[:30, 1] = 10 * encoder.high[1]
    before, attacked = matrix.copy(), pgd(network, matrix, labels, Box.of(encoder, 0.05))
    assert (matrix == before).all()
    assert (attacked[:, [0, 3]] == matrix[:, [0, 3]]).all()
    assert np.abs(min_max(attacked, encoder) - min_max(matrix, encoder)).max() == pytest.approx(
        0.05, abs=1e-4
    )
    assert ((attacked >= encoder.low) & (attacked <= encoder.high))[30:].all()
    assert (attacked[:30, 1] <= matrix[:30, 1]).all()


def test_a_saturated_softmax_does_not_hide_the_gradient():
    network, matrix, labels, encoder = trained(False)
    for parameter in network.layers[-1].parameters():
        parameter *= 1e4
    attacked = fgsm(network, matrix, labels, Box.of(encoder, 0.01))
    before, after = (label_lead(network.logits(rows), labels) for rows in (matrix, attacked))
    assert np.median(before) > 1000
    assert (after < before).mean() > 0.95
