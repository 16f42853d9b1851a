"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Takes what is being done and the share that is finished, if known. It cancels the work by raising."""


def silent(text: str, share: float | None) -> None:
    """The progress of a caller who does not watch."""
