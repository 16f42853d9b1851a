"""The model that the window can predict with, whether or not its training data is there."""

from engine.data.encoder import Encoder
from engine.training.state import RunState
from gui.link import TrainerLink


def held_state(link: TrainerLink) -> RunState | None:
    """The saved weights, while the trainer has no data and so no run."""
    return link.checkpoint.state if not any(link.data.rows) else None


def model_encoder(link: TrainerLink) -> Encoder | None:
    state = held_state(link)
    return state.encoder if state else link.data.encoder
