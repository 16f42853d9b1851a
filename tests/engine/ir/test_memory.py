from itertools import combinations

from hypothesis import given, strategies

from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.ir import memory
from engine.ir.schema import Schema
from engine.program.steps import evaluation_step
from tests.support.nets import affine, chain
from tests.support.random_nets import seeded

BUFFERS = strategies.integers(0, 15)


@seeded(150)
@given(
    strategies.lists(strategies.lists(BUFFERS, max_size=4), max_size=30),
    strategies.sets(BUFFERS, max_size=3),
    strategies.lists(strategies.integers(1, 200), min_size=16, max_size=16),
)
def test_buffers_in_use_at_once_never_overlap(uses, keep, sizes):
    offsets, total = memory.allocate(uses, keep, sizes.__getitem__)
    places = {buffer: [place for place, used in enumerate(uses) if buffer in used] for buffer in offsets}
    lives = {b: set(range(at[0], len(uses) if b in keep else at[-1] + 1)) for b, at in places.items()}
    assert all(offset % memory.ALIGNMENT == 0 and offset + sizes[b] <= total for b, offset in offsets.items())
    for a, b in combinations(offsets, 2):
        apart = offsets[a] + sizes[a] <= offsets[b] or offsets[b] + sizes[b] <= offsets[a]
        assert apart or not lives[a] & lives[b]


def test_a_deeper_net_evaluates_in_no_more_memory():
    def needed(depth):
        layers = {f"layer{place}": affine(256) for place in range(depth)}
        analysis = Analysis(chain({**layers, "last": affine(), "loss": "squared_loss"}), Schema((256,), (1,)))
        return memory.plan(evaluation_step(analysis, readout(analysis)), 64)[1]

    assert needed(40) == needed(3) < 3 * 256 * 64
