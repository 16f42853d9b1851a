"""Random graphs against PyTorch and against finite differences, on every backend."""

import zlib

import numpy as np
import pytest
from hypothesis import assume, given

from engine.nodes.catalog import NODE_TYPES
from tests.support.cupy_double import HAS_CUPY
from tests.support.differences import check_slopes
from tests.support.nets import one_pass, start, weights_of
from tests.support.random_nets import nets, random_net, seeded

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}
SHARES = 8
"""Each graph's CUDA kernels take a second to compile, so workers share the graphs. An emulated GPU takes one share."""
BACKENDS = [("numpy", None), ("cpu", None)]
BACKENDS += [pytest.param("cuda", share, marks=pytest.mark.gpu) for share in range(SHARES if HAS_CUPY else 1)]


def is_in(share, net):
    return share is None or zlib.crc32(net.x.tobytes()) % SHARES == share


def worst_error(found, wanted):
    """Each array's error is relative to its largest entry. One that cancels to nothing is held to the others'."""
    floor = 1e-2 * max(np.abs(array).max() for array in wanted.values()) + 1e-30
    errors = [
        (np.nan_to_num(np.abs(found[name] - array).max() / max(np.abs(array).max(), floor), nan=np.inf), str(name))
        for name, array in wanted.items()
    ]
    return max(errors)


def assert_close(found, wanted, precision):
    assert {name: np.shape(found[name]) for name in wanted} == {name: np.shape(wanted[name]) for name in wanted}
    error, name = worst_error(found, wanted)
    assert error <= TOLERANCES[precision], name


def by_id(values):
    return {"data.x" if end == ("data", "x") else end[0]: value for end, value in values.items()}


def exact_verdict(net, weights, **mode):
    """PyTorch's answer in float64. A graph on which its own float32 goes astray proves nothing, and is left out."""
    from tests.support.torch_judge import judge

    exact, rough = (judge(net, weights, precision, **mode) for precision in ("float64", "float32"))
    for part in ("values", "gradients", "weight_gradients"):
        assume(worst_error(getattr(rough, part), getattr(exact, part))[0] < 1e-5)
    return exact


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(("backend", "share"), BACKENDS)
def test_every_value_and_gradient_matches_pytorch(backend, share, precision):
    pytest.importorskip("torch")

    @seeded(120)
    @given(nets())
    def check(net):
        if not is_in(share, net):
            return
        run = start(
            net.graph(precision=precision, batch_size="all", optimizer="sgd", learning_rate=1), net.dataset(), backend
        )
        before = weights_of(run)
        verdict, seen = exact_verdict(net, before), one_pass(run)
        assert seen.objective == pytest.approx(verdict.objective, rel=TOLERANCES[precision])
        assert_close(by_id(seen.values), verdict.values, precision)
        assert_close(by_id(seen.gradients), verdict.gradients, precision)
        assert_close(seen.weight_gradients, verdict.weight_gradients, precision)

        # Training and predicting keep no values, so a backend may fuse and reorder them as it cannot above.
        run.advance(1)
        moves = {s: g for s, g in verdict.weight_gradients.items() if not net.nodes[s[0]][1].get("frozen")}
        after = weights_of(run)
        assert_close(after, {slot: weight - moves.get(slot, 0) for slot, weight in verdict.weights.items()}, precision)

        run = start(net.graph(precision=precision), net.dataset(), backend)
        last = net.sources[net.losses[0]][0]
        wanted = exact_verdict(net, before, training=False).values[last]
        assert_close({last: run.network.predict(net.x)}, {last: wanted}, precision)

    check()


@pytest.mark.parametrize(("backend", "share"), BACKENDS)
def test_gradients_match_finite_differences_away_from_kinks(backend, share):
    checked = []

    @seeded(80)
    @given(nets())
    def check(net):
        if not is_in(share, net):
            return
        checked.extend(check_slopes(start(net.graph(precision="float64"), net.dataset(), backend)).values())

    check()
    assert np.mean(checked) > 0.95


def test_the_random_graphs_hold_every_node_that_passes_a_gradient():
    met = {kind for seed in range(120) for kind, _ in random_net(seed).nodes.values()}
    assert NODE_TYPES.keys() - met == {"augment", "nearest_neighbors", "note", "output"}
