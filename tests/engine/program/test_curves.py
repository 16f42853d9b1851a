import numpy as np
import pytest

from engine.nodes.catalog import NODE_TYPES
from engine.program.curves import curve


@pytest.mark.parametrize(
    ("kind", "function", "slope"),
    [
        ("tanh", np.tanh, lambda x: np.cosh(x) ** -2),
        ("huber_loss", lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5), lambda x: x.clip(-1, 1)),
        ("hinge_loss", lambda x: np.maximum(0, 1 - x), lambda x: -1.0 * (x < 1)),
        ("logistic_loss", lambda x: np.log1p(np.exp(-x)), lambda x: -1 / (1 + np.exp(x))),
        ("softmax_loss", lambda x: np.log1p(np.exp(-x)), lambda x: -1 / (1 + np.exp(x))),
    ],
)
def test_a_curve_is_the_nodes_function_and_its_slope(kind, function, slope):
    drawn = curve(NODE_TYPES[kind]())
    np.testing.assert_allclose([drawn.y, drawn.slope], [function(drawn.x), slope(drawn.x)], atol=1e-12)
