"""The report's pictures, as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from engine.graph import layout
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.meaning import settings_in_force
from engine.ir.schema import shape_text
from engine.training.history import History

MOST_CLASSES = 20
MOST_NODES = 200
CARD = (112, 48)
_SIZE, _FRAME = (360, 230), (54, 22, 350, 194)
"""A plot's width and height, and the left, top, right and bottom of its axes."""


def _svg(width: float, height: float, label: str, parts: Iterable[str]) -> str:
    head = f'viewBox="0 0 {width:.0f} {height:.0f}" style="max-width:{width * 1.2:.0f}px"'
    return f'<svg {head} role="img" aria-label="{escape(label)}">{"".join(parts)}</svg>'


def _text(x: float, y: float, words: str, style: str = "", most: int = 48, turn: int = 0) -> str:
    short = words if len(words) <= most else f"{words[: most - 1]}…"
    turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' * bool(turn)
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}"{turned}>{escape(short)}</text>'


def graph_figure(analysis: Analysis) -> str:
    """The nodes that run. A loss names its target in place of a wire across the picture."""
    whole, (width, height) = analysis.graph, CARD
    if len(analysis.active) > MOST_NODES:
        return f"<p>The graph has {len(analysis.active):,} nodes, too many to draw here.</p>"
    graph = Graph(whole[key] for key in analysis.active)
    for key in analysis.active:
        for end in analysis.sources[key][: 1 if key in analysis.losses else None]:
            graph.connect(graph.new_wire(end, (key, "")))
    places = layout.arrange(graph, lambda _node: (width - 32, height))
    parts = []
    for wire in graph.wires():
        (x1, y1), (x2, y2) = places[wire.source[0]], places[wire.target[0]]
        x1, y1, y2 = x1 + width, y1 + height / 2, y2 + height / 2
        lane, middle = y2 - height / 2 - 16, (x1 + x2) / 2
        route = f"C{middle} {y1} {middle} {y2} {x2} {y2}" if x2 > x1 else f"h10V{lane}H{x2 - 14}V{y2}H{x2}"
        if x2 - x1 > width and abs(y1 - y2) < height / 2:
            route = f"h10V{lane + 8}H{x2 - 14}V{y2}H{x2}"
        parts.append(f'<path class="wire" d="M{x1} {y1}{route}m-5 -3l5 3l-5 3"/>')
    for node in graph.nodes():
        (x, y), kind, settings = places[node.key], analysis.types[node.key], settings_in_force(node)
        shown = [str(settings[name]) for name in kind.headline if name in settings and node.type != "input"]
        ends = analysis.sources[node.key]
        below = shape_text(analysis.shape(node.key) or ())
        if node.key in analysis.losses:
            below = f"against {whole[ends[1][0]].id}.{ends[1][1]}"
        parts += [
            f'<rect class="card" x="{x}" y="{y}" width="{width}" height="{height}" rx="6"/>',
            _text(x + 8, y + 15, " ".join([kind.title, ", ".join(shown)]), "strong", 18),
            _text(x + 8, y + 29, node.id, "", 19),
            _text(x + 8, y + 42, below, "", 19),
        ]
    right, bottom = (max(place[axis] for place in places.values()) + CARD[axis] for axis in (0, 1))
    return _svg(right + 36, bottom + 14, "The graph", ['<g transform="translate(18 11)">', *parts, "</g>"])


class _Axes:
    """Linear axes that span the given values."""

    def __init__(self, across: np.ndarray, up: np.ndarray) -> None:
        self._spans = [(low, high if high > low else low + max(1, abs(low))) for low, high in map(_ends, (across, up))]

    def x(self, value: float) -> float:
        low, high = self._spans[0]
        return _FRAME[0] + (value - low) / (high - low) * (_FRAME[2] - _FRAME[0])

    def y(self, value: float) -> float:
        low, high = self._spans[1]
        return _FRAME[3] - (value - low) / (high - low) * (_FRAME[3] - _FRAME[1])

    def line(self, points: Iterable[Sequence[float]], style: str) -> str:
        return f'<polyline class="{style}" points="{" ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)}"/>'

    def figure(self, across: str, up: str, parts: Iterable[str]) -> str:
        left, top, right, bottom = _FRAME
        frame = [
            _text((left + right) / 2, bottom + 30, across, "middle"),
            _text(10, (top + bottom) / 2, up, "middle", 32, -90),
        ]
        for tick in _ticks(*self._spans[0]):
            frame += [f'<path class="grid" d="M{self.x(tick):.1f} {top}V{bottom}"/>']
            frame += [_text(self.x(tick), bottom + 14, _short(tick), "middle")]
        for tick in _ticks(*self._spans[1]):
            frame += [f'<path class="grid" d="M{left} {self.y(tick):.1f}H{right}"/>']
            frame += [_text(left - 4, self.y(tick) + 4, _short(tick), "end")]
        return _svg(_SIZE[0] + 8, _SIZE[1], f"{up} against {across}", [*frame, *parts])


def _ends(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _ticks(low: float, high: float) -> list[float]:
    """Up to six round numbers."""
    decade = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(decade * digit for digit in (1, 2, 5, 10, 20) if (high - low) / (decade * digit) <= 5)
    return [place * step for place in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _short(value: float) -> str:
    size, suffix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if abs(value) >= 10 * pair[0])
    return f"{value / (size or 1):.6g}{suffix}"


def learning_figure(history: History, kept_epoch: int | None) -> str:
    table = history.table()
    if np.isfinite(table[:, 2]).sum() < 2:
        return ""
    axes, parts = _Axes(table[:, 0], np.append(table[:, [2, 4]], 0)), []
    for place, (name, column) in enumerate((("training", 2), ("validation", 4))):
        points = table[np.isfinite(table[:, column])][:, [0, column]]
        if len(points):
            parts += [axes.line(points.tolist(), name), _text(_FRAME[0] + 70 * place, 13, f"— {name}", name)]
    if kept_epoch is not None:
        parts += [f'<path class="mark" d="M{axes.x(kept_epoch):.1f} {_FRAME[1]}V{_FRAME[3]}"/>']
        parts += [_text(_FRAME[2], 13, f"┆ kept: epoch {kept_epoch:,}", "end")]
    return axes.figure("epoch", "loss", parts)


def fit_figure(pairs: np.ndarray, target: str) -> str:
    """Predictions against true values. Perfect ones lie on the diagonal."""
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if not len(pairs):
        return ""
    axes = _Axes(pairs, pairs)
    dots = [f'<circle cx="{axes.x(x):.1f}" cy="{axes.y(y):.1f}" r="2"/>' for x, y in pairs.tolist()]
    diagonal = axes.line([(end, end) for end in _ends(pairs)], "mark")
    return axes.figure(f"true {target}", "predicted", [diagonal, *dots])


def confusion_figure(counts: np.ndarray, classes: tuple[str, ...]) -> str:
    """Shaded by the share of each true class. With many classes, only those with the most mistakes."""
    mistakes = counts.sum(axis=1) - np.diag(counts)
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES])
    longest = min(12, max(len(classes[index]) for index in shown))
    left, cell = 26 + 6 * longest, (min(70, 270 / len(shown)), max(12, min(56, 170 / len(shown))))
    right, bottom = left + cell[0] * len(shown), 6 + cell[1] * len(shown)
    slanted, parts = 6 * longest > cell[0], []
    for row, true in enumerate(shown):
        y, x = 6 + row * cell[1], left + (row + 0.5) * cell[0]
        parts.append(_text(left - 4, y + cell[1] / 2 + 4, classes[true], "end", 12))
        parts.append(_text(x, bottom + 12, classes[true], "end" if slanted else "middle", 12, -40 * slanted))
        for place, count in enumerate(counts[true, shown].tolist()):
            x, share = left + place * cell[0], count / max(1, counts[true].sum())
            size = f'width="{cell[0] - 1:.1f}" height="{cell[1] - 1:.1f}"'
            parts.append(f'<rect class="cell" x="{x:.1f}" y="{y:.1f}" {size} opacity="{0.05 + 0.55 * share:.2f}"/>')
            if count and cell[0] >= 5.5 * len(str(count)):
                parts.append(_text(x + cell[0] / 2, y + cell[1] / 2 + 3, str(count), "middle count"))
    foot = bottom + 28 + 4 * longest * slanted
    some = f" (the {len(shown)} hardest of {len(classes):,} classes)" * (len(shown) < len(classes))
    parts += [
        _text((left + right) / 2, foot, f"predicted{some}", "middle"),
        _text(10, bottom / 2, "true", "middle", turn=-90),
    ]
    return _svg(right + 6, foot + 6, "True against predicted classes", parts)
