"""A question that the window puts to the trainer. Both it and its answer are pickled between the two."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from engine.backends.devices import open_device
from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.structure import Structure
from engine.insight.archive import Archive
from engine.training.model_file import Model
from engine.training.network import Network
from engine.training.run import Run
from engine.training.setup import Report
from engine.training.state import RunState


@dataclass(frozen=True)
class Context:
    """What the trainer has at hand. A query must not change any of it."""

    graph: Graph
    loaded: Dataset | None
    current: Run | None
    report: Report
    """Shows progress, and raises if the user has cancelled."""
    why_not: str = ""
    """Why there is no data or no run."""
    held: RunState | None = None
    """The weights, while there is no run."""
    archive: Archive = field(default_factory=Archive)

    @property
    def dataset(self) -> Dataset:
        if self.loaded is None:
            raise UserError(self.why_not or "There is no data yet.")
        return self.loaded

    @property
    def run(self) -> Run:
        if self.current is None:
            raise UserError(self.why_not or "There is no network yet.")
        return self.current

    @property
    def network(self) -> Network:
        """A model predicts without its training data."""
        if self.current or self.held is None:
            return self.run.network
        return Model(self.graph, self.held).network(open_device("auto", Structure(self.graph).training.dtype))


class Query(ABC):
    follows_weights: ClassVar[bool] = True
    """A watched query is answered again after each edit and, if this is set, as training goes on."""
    interval: ClassVar[float] = 1 / 30
    """The least seconds between answers while training."""

    @abstractmethod
    def answer(self, context: Context) -> Any:
        """A `UserError` is shown in the answer's place, so it should say what would fill the panel."""
