"""What the window and the trainer tell each other. Only a `Picture` may be dropped, in favour of a newer one."""

from dataclasses import dataclass
from typing import Any, Literal

from engine.data.encoding.encoder import Encoder
from engine.graph.document import Graph
from engine.graph.structure import Problem
from engine.insight.query import Query
from engine.training.state import RunState


@dataclass(frozen=True)
class Open:
    """Forget the earlier document, and take up this one."""

    graph: Graph
    state: RunState | None = None


@dataclass(frozen=True)
class Edit:
    graph: Graph


@dataclass(frozen=True)
class Control:
    action: Literal["train", "pause", "epoch", "batch", "reset", "redraw", "reload", "rewind", "set weight"]
    """`redraw` is a reset that leaves imported weights behind too."""


@dataclass(frozen=True)
class Rewind(Control):
    """Pause, and go to a run's last kept moment at or before this step, with the graph that it then had."""

    run: int
    """As the archive numbers them."""
    step: int


@dataclass(frozen=True)
class SetWeight(Control):
    slot: tuple[str, str]
    place: int
    """In the flattened array."""
    value: float


@dataclass(frozen=True)
class Pace:
    epochs_per_second: float | None
    """None is flat out."""


@dataclass(frozen=True)
class UseDevice:
    name: str


@dataclass(frozen=True)
class Watch:
    """Keep answering a query under this name or, with None, stop."""

    name: str
    query: Query | None


@dataclass(frozen=True)
class Ask:
    """Answer once. With no query, just send a `Checkpoint` first."""

    ticket: int
    query: Query | None


@dataclass(frozen=True)
class Cancel:
    """Stop an `Ask` or, with None, whatever is reporting progress. Takes effect ahead of the queue."""

    ticket: int | None = None


Command = Open | Edit | Control | Pace | UseDevice | Watch | Ask | Cancel


@dataclass(frozen=True)
class Status:
    revision: int = 0
    """How many `Open`, `Edit` and `Control` commands this takes into account."""
    run: int = 0
    """Another number whenever the weights are no longer the outcome of training on from before."""
    training: bool = False
    """The user wants it to train, even if it has to wait."""
    waiting: str | None = None
    """Why it cannot train."""
    outcome: str | None = None
    """How the run ended."""
    diverged: bool = False
    outdated: bool = False
    """An opened model is held for predicting, since its data has changed."""
    trained: bool = False
    epoch: float = 0
    goal: int = 0
    step: int = 0
    seconds: float = 0
    """Spent computing training steps since the document was opened."""
    device: str = ""
    scores: str = ""
    problems: tuple[Problem, ...] = ()
    """Those that only the trainer can see: of the data, the memory and the device."""


@dataclass(frozen=True)
class DataInfo:
    """Sent when the data changes. The encoder is None if there is neither data nor a model."""

    revision: int
    encoder: Encoder | None = None
    notes: tuple[str, ...] = ()
    rows: tuple[int, int, int] = (0, 0, 0)
    """For training, validation and test."""


@dataclass(frozen=True)
class Checkpoint:
    revision: int
    run: int
    state: RunState | None
    """None while nothing has been learned."""


@dataclass(frozen=True)
class Picture:
    name: str
    revision: int
    answer: Any = None
    excuse: str | None = None
    """In place of an answer."""
    kind: type[Query] | None = None
    """The kind of query that this answers. The panel may have turned to another view since it asked."""


@dataclass(frozen=True)
class Reply:
    ticket: int
    answer: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Busy:
    """Progress of slow work. The text is None once it is over."""

    text: str | None
    share: float | None = None
    ticket: int | None = None


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class DeviceChosen:
    """Answers `UseDevice` with the choice that now holds: after a refusal, the earlier one."""

    name: str
    refusal: str | None = None


@dataclass(frozen=True)
class Fault:
    """An exception that is our fault."""

    traceback: str


Event = Status | DataInfo | Checkpoint | Picture | Reply | Busy | Notice | DeviceChosen | Fault
