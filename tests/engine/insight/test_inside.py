"""The numbers behind the thumbnails and the Inside panel, against plain NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.signal import correlate2d
from sklearn.decomposition import PCA

from engine.errors import UserError
from engine.insight import inside, representation
from engine.insight.descent import ContoursQuery
from engine.insight.diagram import DiagramQuery
from engine.insight.plane import plane_of
from engine.insight.thumbnails import LARGE_SIDE, SIDE, CloseUpQuery, ThumbnailsQuery
from tests.support.insight import ask
from tests.support.nets import affine, chain, dataset_of, graph_of, start, trained, weights_of

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(40, 2)), RNG.normal(size=(40, 1))
IMAGES = RNG.random((6, 1, 7, 7))


@pytest.fixture(scope="module")
def small():
    """A run, its weights, and its hidden layer worked out by hand."""
    nodes = {"a": affine(3), "bend": "tanh", "b": affine(), "loss": "squared_loss"}
    run = trained(chain(nodes, epochs=5, l2=0.01), dataset_of(X, Y), "cpu")
    weights = weights_of(run)
    return run, weights, lambda x: np.tanh(x @ weights["a", "weight"].T + weights["a", "bias"])


def test_a_units_map_is_its_response_with_the_second_feature_pointing_up(small):
    run, _, hidden = small
    (left, right), (low, high) = plane_of(run.dataset).extent
    large = ask(run, CloseUpQuery("bend", 2)).tiles[0].values[0]
    for side, shown in ((SIDE, ask(run, ThumbnailsQuery(("bend",)))["bend"].values[2]), (LARGE_SIDE, large)):
        shares = (np.arange(side) + 0.5) / side
        expected = np.array(
            [[hidden([left + u * (right - left), high - v * (high - low)])[2] for u in shares] for v in shares]
        )
        np.testing.assert_allclose(shown, expected / np.abs(expected).max(), atol=1e-5)


def test_a_conv_node_shows_its_filters_and_the_next_node_its_feature_maps():
    run = start(chain({"conv": ("conv", {"filters": 2}), "bend": "relu"}), dataset_of(IMAGES))
    filters, tiles = weights_of(run)["conv", "weight"][:, 0], ask(run, ThumbnailsQuery(("conv", "bend"), example=3))
    maps = np.array([correlate2d(IMAGES[3, 0], kernel, "valid").clip(0) for kernel in filters])
    sheet = ask(run, inside.FeatureMapsQuery("bend", 3))
    for shown, expected in ((tiles["conv"], filters), (tiles["bend"], maps), (sheet, maps)):
        tops = np.abs(expected).max(axis=(1, 2), keepdims=True)
        np.testing.assert_allclose(shown.values * tops, expected, atol=1e-5)


def test_an_affine_layer_on_images_shows_its_weights_as_images():
    run = start(chain({"flat": "flatten", "a": affine(3)}), dataset_of(IMAGES))
    weights = weights_of(run)["a", "weight"][1]
    np.testing.assert_allclose(
        ask(run, inside.WeightsQuery("a")).values[1] * np.abs(weights).max(), weights.reshape(7, 7), 1e-5
    )


def test_an_activation_shows_the_weights_of_the_layer_before_it(small):
    run, weights, _ = small
    matrix = ask(run, inside.WeightsQuery("bend"))
    assert matrix.columns == ["x1", "x2", "bias"]
    np.testing.assert_array_equal(matrix.values, np.c_[weights["a", "weight"], weights["a", "bias"]])


def test_histograms_and_gradient_sizes_are_those_of_backpropagation_by_hand(small):
    run, weights, hidden = small
    h, top = hidden(X), weights["b", "weight"]
    miss = h @ top.T + weights["b", "bias"] - Y
    delta = miss @ top * (1 - h**2)
    for shown, expected in zip(ask(run, inside.SpreadQuery("bend")), (h, miss @ top), strict=True):
        np.testing.assert_allclose(shown.shares, np.histogram(expected, 40)[0] / expected.size * 100)
    slopes = delta.T @ X / 40 + 0.02 * weights["a", "weight"], miss.T @ h / 40 + 0.02 * top
    sizes = [[np.sqrt(np.mean(each**2)) for each in pair] for pair in (slopes, (delta, miss))]
    np.testing.assert_allclose(list(ask(run, inside.GradientSizesQuery()).series.values()), sizes, 1e-4)


@pytest.mark.parametrize("units", [3, 60])
def test_the_scatter_plot_is_the_layers_principal_components(units):
    run = start(chain({"a": affine(units), "bend": "tanh"}), dataset_of(X))
    expected = PCA(2).fit_transform(np.tanh(X @ weights_of(run)["a", "weight"].T))
    np.testing.assert_allclose(
        np.abs(ask(run, representation.ScatterQuery("bend")).places), np.abs(expected), atol=1e-4
    )


def test_the_table_and_the_tree_name_each_item_once_and_join_the_nearest_first(tmp_path):
    rows = [f"{item},{relation},{len(item)}" for item in ("oak", "pine", "robin") for relation in ("is", "has") * 3]
    (tmp_path / "facts.csv").write_text("\n".join(["item,relation,y", *rows]))
    data = {"source": str(tmp_path / "facts.csv"), "target": "y", "validation": 0}
    nodes = {"data": ("input", data), "item": ("select", {"columns": ["item"]}), "code": affine(1, weight=[0, 1, 5])}
    run = start(graph_of(nodes, [("data.x", "item"), ("item", "code")]))
    table, tree = (ask(run, kind("code")) for kind in (representation.TableQuery, representation.TreeQuery))
    assert dict(zip(table.rows, table.values[:, 0], strict=True)) == {"oak": 0, "pine": 1, "robin": 5}
    assert sorted(tree.heights.max(axis=1)) == [1, 4.5]
    assert abs(tree.leaves.index("oak") - tree.leaves.index("pine")) == 1


def test_the_contours_are_the_loss_with_its_penalty():
    run = trained(chain({"a": affine(), "loss": "squared_loss"}, l2=0.3, epochs=3), dataset_of(X[:, :1], Y))
    chart = ask(run, ContoursQuery())
    assert chart.titles == ("a weight for x1", "a bias")
    expected = [[np.mean((w * X[:, :1] + b - Y) ** 2) / 2 + 0.3 * w**2 for w in chart.ticks[0]] for b in chart.ticks[1]]
    np.testing.assert_allclose(chart.losses, expected, 1e-4)


def test_the_diagram_has_a_column_for_each_layer(small):
    run, weights, _ = small
    columns = ask(run, DiagramQuery()).columns
    assert [(column.title, len(column.names)) for column in columns] == [("data", 2), ("a", 3), ("b", 1)]
    np.testing.assert_array_equal(columns[1].weights, weights["a", "weight"])
    with pytest.raises(UserError, match="up to 32 units"):
        ask(start(chain({"a": affine(33), "b": affine(40)}), dataset_of(X)), DiagramQuery())


def test_a_truth_table_names_its_rows_by_their_inputs():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
    run = start(chain({"a": affine(), "loss": "squared_loss"}), dataset_of(x, Y[:4]), "cpu")
    assert ask(run, representation.TableQuery("a")).rows == ["x = (0, 0)", "x = (0, 1)", "x = (1, 0)", "x = (1, 1)"]
