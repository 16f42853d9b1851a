"""A place of last resort for trained weights that would otherwise be lost."""

import contextlib
import re
from datetime import datetime
from pathlib import Path

from platformdirs import user_state_path

from engine.training.model_file import SUFFIX, Model, write_model

MOST_KEPT = 20


def set_aside(model: Model, title: str) -> Path:
    """Gives the model's path. Beyond `MOST_KEPT`, the oldest go."""
    folder = user_state_path("gradwire", appauthor=False) / "set-aside"
    name = re.sub(r"\W+", "-", title)[:50]
    path = folder / f"{name}-{datetime.now():%Y-%m-%d-%H%M%S}{SUFFIX}"
    with contextlib.suppress(OSError):  # Writing will name the cause.
        folder.mkdir(mode=0o700, parents=True)
    write_model(model, path)
    with contextlib.suppress(OSError):
        for old in sorted(folder.glob(f"*{SUFFIX}"), key=lambda old: old.stat().st_mtime)[:-MOST_KEPT]:
            old.unlink()
    return path
