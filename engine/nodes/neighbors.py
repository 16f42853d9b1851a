"""Nearest neighbours: the model that is its training data."""

from engine.errors import UserError
from engine.ir.values import Value
from engine.nodes.base import Emitter, Lowered, NodeType, Port, Signal, Site, Weight
from engine.nodes.settings import Count, setting


class NearestNeighbors(NodeType):
    """Remembers the training rows, and answers with the vote or the mean of the nearest few."""

    kind = "nearest_neighbors"
    title = "Nearest neighbours"
    category = "Layers"
    formula = r"y = \frac{1}{k} \sum_{i \in N_k(x)} y_i"
    synonyms = ("knn", "k-nn", "nearest neighbors")
    headline = ("k",)
    inputs = (Port("x"), Port("target", "target"))

    k: Count = setting(5, "How many neighbours have a say.")

    def signal(self, site: Site) -> Signal:
        if self.k > site.schema.rows:
            raise UserError(f"k is {self.k}, but there are only {site.schema.rows} training rows.")
        target = site.inputs[1]
        return Signal(target.shape, squash="votes" if target.classes else None)

    def weights(self, site: Site) -> dict[str, Weight]:
        """A memory for each input, in the order of the ports."""
        shapes = ((site.schema.rows, *signal.shape) for signal in site.inputs)
        return {name: Weight(next(shapes), role="memory") for name in ("examples", "answers")}

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        return op.neighbors(inputs[0], op.weights["examples"], op.weights["answers"], self.k), None
