"""Small helpers for building widgets."""

from typing import TypeVar

from PySide6.QtCore import QObject

Made = TypeVar("Made", bound=QObject)


def having(made: Made, **properties: object) -> Made:
    """Set Qt properties. PySide's constructors take them too, but its type stubs leave out inherited ones."""
    for name, value in properties.items():
        if not made.setProperty(name, value):
            raise AttributeError(f"{type(made).__name__} has no property {name}")
    return made
