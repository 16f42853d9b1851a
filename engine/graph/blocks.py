"""Ready-made pieces of network, sized for what feeds them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from engine.graph.document import End, Graph, Group
from engine.ir.schema import Shape


@dataclass
class Piece:
    """A small graph to insert in another."""

    graph: Graph = field(default_factory=Graph)
    entries: list[End] = field(default_factory=list)
    """The inputs that all take the incoming wire."""
    exit: End | None = None

    def add(self, type: str, *sources: End | None, name: str = "", **settings: Any) -> End:
        """Add a node fed by `sources`, in which None is the piece's own input, and return its output."""
        node = self.graph.new_node(type, settings, name=name)
        self.graph.put(node)
        for source in sources:
            if source is None:
                self.entries.append((node.key, node.inputs[0].name))
            else:
                self.graph.connect(self.graph.new_wire(source, (node.key, node.inputs[0].name)))
        self.exit = (node.key, node.outputs[0].name) if node.outputs else None
        return self.exit or (node.key, "")


@dataclass(frozen=True)
class Block:
    title: str
    summary: str
    synonyms: tuple[str, ...]
    write: Callable[[Piece, End | None, Shape | None], object]
    forks: bool = False
    """Its input feeds several nodes. Such a block comes as a group."""
    needs_image: bool = False

    def build(self, shape: Shape | None = None, *, fed: bool = True) -> Piece:
        """`shape` is what comes in, if that is known, and `fed` whether anything is wired to it yet."""
        piece = Piece()
        # A sum of one wire hands it on, and so gives a loose block a single port to wire.
        self.write(piece, piece.add("add", None, name="fork") if self.forks and not fed else None, shape)
        if self.forks:
            piece.graph.groups = (Group(self.title, tuple(node.key for node in piece.graph.nodes())),)
        return piece


def _hidden(piece: Piece, x: End | None, shape: Shape | None) -> None:
    piece.add("relu", piece.add("affine", x, name="hidden", units=16))


def _conv_pool(piece: Piece, x: End | None, shape: Shape | None) -> None:
    piece.add("pool", piece.add("relu", piece.add("conv", x, padding="same")))


def _residual(piece: Piece, x: End | None, shape: Shape | None) -> None:
    """The basic block of He et al. (2015), or for a vector the same with affine layers."""

    def layer(source: End | None) -> End:
        if shape and len(shape) == 1:
            return piece.add("affine", source, units=shape[0])
        conv = piece.add("conv", source, filters=shape[0] if shape else 8, padding="same", use_bias=False)
        return piece.add("batch_norm", conv)

    piece.add("relu", piece.add("add", layer(piece.add("relu", layer(x))), x))


def _inception(piece: Piece, x: End | None, shape: Shape | None) -> None:
    """The module of Szegedy et al. (2014), with a quarter of the filters of their first one."""

    def conv(source: End | None, filters: int, size: int) -> End:
        return piece.add("relu", piece.add("conv", source, filters=filters, size=size, padding="same"))

    branches = (
        conv(x, 16, 1),
        conv(conv(x, 24, 1), 32, 3),
        conv(conv(x, 4, 1), 8, 5),
        conv(piece.add("pool", x, size=3, stride=1, padding=1), 8, 1),
    )
    piece.add("concat", *branches)


BLOCKS = {
    "hidden_layer": Block("Hidden layer", "An affine layer and a ReLU.", ("mlp", "perceptron"), _hidden),
    "conv_relu_pool": Block(
        "Conv-ReLU-pool", "A convolution, a ReLU and max pooling.", ("cnn", "lenet"), _conv_pool, needs_image=True
    ),
    "residual": Block(
        "Residual", "Two layers whose result is added to their input.", ("resnet", "skip"), _residual, forks=True
    ),
    "inception": Block(
        "Inception",
        "Convolutions of three sizes and a pool, side by side and joined.",
        ("googlenet",),
        _inception,
        forks=True,
        needs_image=True,
    ),
}
