import pytest

from engine.graph.analysis import Analysis
from engine.graph.blocks import BLOCKS
from engine.ir.schema import Schema


@pytest.mark.parametrize("fed", [True, False])
@pytest.mark.parametrize(
    ("name", "shape", "result"),
    [
        ("hidden_layer", (5,), (16,)),
        ("conv_relu_pool", (3, 32, 32), (8, 16, 16)),
        ("residual", (5,), (5,)),
        ("residual", (6, 7, 9), (6, 7, 9)),
        ("inception", (3, 7, 9), (16 + 32 + 8 + 8, 7, 9)),
    ],
)
def test_a_block_fits_what_feeds_it(name, shape, result, fed):
    piece = BLOCKS[name].build(shape, fed=fed)
    graph = piece.graph
    graph.put(graph.new_node("input"))
    for entry in piece.entries:
        graph.connect(graph.new_wire(("input", "x"), entry))
    analysis = Analysis(graph, Schema(shape))
    assert not analysis.problems and analysis.signals[piece.exit].shape == result
    assert fed or len(piece.entries) == 1
