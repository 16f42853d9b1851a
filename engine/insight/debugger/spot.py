"""The element of a node whose numbers the debugger shows, and the window that it reads."""

from dataclasses import dataclass

import numpy as np

from engine.insight.debugger.text import chain, factor
from engine.insight.debugger.trace import Trace
from engine.insight.words import index_text, number
from engine.ir.instructions import Pool, Product
from engine.ir.values import Window


def window_of(trace: Trace, key: str) -> Window | None:
    steps = (step for step in trace.instructions if step.node == key and step.phase == "forward")
    return next((step.window for step in steps if isinstance(step, Product | Pool)), None)


def under(window: Window, image: tuple[int, ...], place: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Down and across: the input places under an output place's window, and the taps that meet them."""
    found = []
    for axis in (0, 1):
        taps = np.arange(window.size[axis])
        places = place[axis] * window.stride[axis] + taps * window.dilation[axis] - window.padding[axis]
        inside = (places >= 0) & (places < image[axis])
        found.append((places[inside], taps[inside]))
    return found


@dataclass(frozen=True)
class Spot:
    """One element of a node's output or, for a loss, of its prediction."""

    trace: Trace
    key: str
    place: int
    shape: tuple[int, ...]

    @property
    def at(self) -> str:
        return index_text(self.shape, self.place)

    @property
    def index(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.place, self.shape)))

    @property
    def inputs(self) -> list[np.ndarray]:
        return self.trace.inputs(self.key)

    @property
    def output(self) -> np.ndarray:
        return self.trace.value(self.trace.port(self.key))

    @property
    def y(self) -> float:
        return float(self.output.flat[self.place])

    @property
    def arriving(self) -> np.ndarray:
        gradient = self.trace.gradient(self.trace.port(self.key))
        return np.zeros(self.shape) if gradient is None else gradient

    @property
    def dy(self) -> float:
        return float(self.arriving.flat[self.place])

    def chain_rule(self, name: str, slope: float) -> str:
        return chain(
            f"∂L/∂{name}", f"∂L/∂y × ∂y/∂{name}", f"{factor(self.dy)} × {factor(slope)}", number(self.dy * slope)
        )
