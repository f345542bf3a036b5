import pytest
import torch

from ids_core.models.architectures import ARCHITECTURES, sparsemax


def test_sparsemax_is_the_nearest_probability_vector():
    scores = torch.tensor([[1.0, 0.8, -3.0], [5.0, 0.0, 0.0], [2.0, 2.0, 2.0]])
    torch.testing.assert_close(sparsemax(scores), torch.tensor([[0.6, 0.4, 0], [1, 0, 0], [1 / 3] * 3]))


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("inputs", [1, 6, 82])
def test_any_width_of_table_gives_a_logit_per_class(name, inputs):
    assert ARCHITECTURES[name](inputs, 4)(torch.randn(5, inputs)).shape == (5, 4)
