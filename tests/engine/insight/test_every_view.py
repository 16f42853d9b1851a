import contextlib

import numpy as np
import pytest

from engine.errors import UserError
from engine.insight import inside, representation, results
from engine.insight.debugger.steps import StepQuery
from engine.insight.descent import ContoursQuery
from engine.insight.diagram import DiagramQuery
from engine.insight.findings import FindingsQuery
from engine.insight.thumbnails import CloseUpQuery, ThumbnailsQuery
from tests.support.insight import ask
from tests.support.nets import BACKENDS, affine, assert_same_bits, chain, dataset_of, start, trained
from tests.support.random_nets import random_net

OF_A_NODE = (
    *(inside.WeightsQuery, inside.FeatureMapsQuery, inside.SpreadQuery, inside.ValuesOverTimeQuery),
    *(representation.ScatterQuery, representation.TableQuery, representation.TreeQuery),
)
OF_THE_NETWORK = (
    *(results.ConfusionQuery, results.ExamplesQuery, results.FitQuery, results.OutputErrorsQuery),
    *(results.ErrorsOverTimeQuery, inside.GradientSizesQuery, ContoursQuery, DiagramQuery, FindingsQuery, StepQuery),
)


def look_at_everything(run):
    """Each view either answers or says why not. Gives how many answered."""
    keys, answered = tuple(run.analysis.active), 0
    queries = [kind(key) for kind in OF_A_NODE for key in (None, *keys)] + [kind() for kind in OF_THE_NETWORK]
    for query in [*queries, ThumbnailsQuery(keys), *(CloseUpQuery(key, 0) for key in keys)]:
        with contextlib.suppress(UserError):
            ask(run, query)
            answered += 1
    return answered


@pytest.mark.parametrize("backend", BACKENDS)
def test_looking_changes_no_bit_of_a_run(backend):
    nodes = {"a": affine(5), "norm": "batch_norm", "bend": "relu", "drop": "dropout", "b": affine()}
    graph = chain({**nodes, "loss": "softmax_loss"}, data={"samples": 100}, epochs=4)
    watched = start(graph, backend=backend)
    while not watched.finished:
        assert look_at_everything(watched) > 60
        watched.advance(5)
    assert_same_bits(watched.state().arrays, trained(graph, backend=backend).state().arrays)


@pytest.mark.gpu
def test_as_many_views_of_a_conv_net_answer_on_the_gpu():
    nodes = {"conv": ("conv", {"filters": 2}), "bend": "relu", "pool": "pool", "b": affine(), "loss": "softmax_loss"}
    images = dataset_of(np.random.default_rng(0).normal(size=(12, 1, 6, 6)), np.arange(12) % 3, classes=3, validation=3)
    cpu, gpu = (look_at_everything(trained(chain(nodes, epochs=1), images, backend)) for backend in ("cpu", "cuda"))
    assert cpu == gpu > 40


@pytest.mark.parametrize("seed", range(8))
def test_every_view_answers_or_says_why_not_on_a_random_graph(seed):
    net = random_net(seed)
    assert look_at_everything(start(net.graph(), net.dataset(), "cpu")) > 10


@pytest.mark.parametrize(
    "graph",
    [
        chain({"vote": "nearest_neighbors"}, data={"source": "iris"}),
        chain(
            {"a": affine(4), "b": affine(), "loss": "squared_loss"},
            target="data.x",
            data={"source": "digits"},
            epochs=1,
        ),
        chain({"a": affine(4), "b": affine(), "loss": "squared_loss"}, optimizer="sgd", learning_rate=30),
        chain({"a": affine(), "loss": "hinge_loss"}, data={"samples": 2}, epochs=1),
    ],
    ids=["neighbours", "autoencoder", "diverged", "two rows"],
)
def test_every_view_answers_or_says_why_not_on_an_unusual_run(graph):
    assert look_at_everything(trained(graph, backend="cpu")) > 10
