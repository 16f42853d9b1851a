"""What can be added to a graph: every node type and block, and the search among them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.blocks import BLOCKS, Piece
from engine.graph.document import End
from engine.graph.rules import port_named
from engine.ir.schema import Shape
from engine.nodes.base import NodeType, Port, Site
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.settings import describe
from gui.inspector.values import value_of


@dataclass(frozen=True)
class Offer:
    name: str
    """A node type or a block."""
    title: str
    category: str
    summary: str
    synonyms: tuple[str, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def definition(self) -> type[NodeType] | None:
        """None for a block."""
        return NODE_TYPES.get(self.name)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return (self.definition or NodeType).inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return (self.definition or NodeType).outputs

    @property
    def passes_through(self) -> bool:
        return bool(self.inputs and self.outputs)

    def build(self, shape: Shape | None = None, *, fed: bool = True) -> Piece:
        if self.definition is None:
            return BLOCKS[self.name].build(shape, fed=fed)
        self.definition.parse(self.settings)
        piece = Piece()
        name = "data" if self.name == "input" else "loss" if self.category == "Losses" else ""
        piece.add(self.name, *[None] * bool(self.inputs), name=name, **self.settings)
        return piece


@cache
def offers() -> dict[str, Offer]:
    """By name, in the palette's order."""
    found = [Offer(name, kind.title, kind.category, kind.summary(), kind.synonyms) for name, kind in NODE_TYPES.items()]
    found += [Offer(name, block.title, "Blocks", block.summary, block.synonyms) for name, block in BLOCKS.items()]
    order = ("Data", "Layers", "Activations", "Losses", "Blocks")
    found.sort(key=lambda offer: order.index(offer.category) if offer.category in order else len(order))
    return {offer.name: offer for offer in found}


def search(text: str, among: Iterable[Offer] | None = None) -> list[Offer]:
    """Best first. Numbers after the name fill the settings that the card shows: "conv 6 5"."""
    words = text.split()
    values: list[str] = []
    while len(words) > 1 and re.fullmatch(r"-?\d*\.?\d+(e-?\d+)?([x×]\d+)?|auto", words[-1]):
        values.insert(0, words.pop())
    query = _plain(" ".join(words))
    ranked = [
        (rank, offer) for offer in (offers().values() if among is None else among) if (rank := _rank(query, offer))
    ]
    best = min((rank for rank, _ in ranked), default=0)
    # Guesses at a misspelling only stand in for real matches.
    ranked = [(rank, offer) for rank, offer in ranked if rank < _GUESS or best >= _GUESS]
    return [_filled(offer, values) for _, offer in sorted(ranked, key=lambda pair: pair[0])]


def taking(analysis: Analysis, source: End) -> list[Offer]:
    """What a wire from this output can feed, by the ports and the shape rules."""
    port = port_named(analysis.graph[source[0]].outputs, source[1])
    found = [offer for offer in offers().values() if offer.inputs and _shape_fits(analysis, source, offer)]
    if port and port.kind == "target":
        judges = [offer for offer in found if offer.inputs[-1].kind == "target"]
        others = [offer for offer in found if offer.passes_through and offer not in judges]
        return sorted(judges, key=lambda offer: offer.category != "Losses") + others
    return sorted(found, key=lambda offer: offer.category == "Data")


def giving(analysis: Analysis) -> list[Offer]:
    """What can feed an input."""
    return [offer for offer in offers().values() if offer.outputs and not (offer.name == "input" and analysis.input)]


def _shape_fits(analysis: Analysis, source: End, offer: Offer) -> bool:
    signal = analysis.signals.get(source)
    if signal is None or analysis.schema is None or len(offer.inputs) > 1:
        return True
    if offer.definition is None:
        return len(signal.shape) == 3 or not BLOCKS[offer.name].needs_image
    # A select node has no columns until they are chosen, so its own rule would always refuse.
    if offer.name == "select":
        return len(signal.shape) == 1
    try:
        offer.definition.parse({}).signal(Site((signal,), analysis.schema))
    except UserError:
        return False
    return True


_GUESS = 8


def _plain(text: str) -> str:
    return " ".join(re.split(r"[\s_-]+", text[:100].casefold())).strip()


def _rank(query: str, offer: Offer) -> float | None:
    """Lower is better: the whole name, its start, a synonym, a word, any part, and last a near miss."""
    names = [_plain(offer.title), _plain(offer.name)]
    synonyms = [_plain(word) for word in (*offer.synonyms, offer.category)]
    everything = " ".join([*names, *synonyms])
    tests = (
        query in names,
        query in synonyms[:-1],
        any(name.startswith(query) for name in names),
        any(name.startswith(query) for name in synonyms),
        all(f" {word}" in f" {everything}" for word in query.split()),
        query.replace(" ", "") in everything.replace(" ", ""),
    )
    if any(tests):
        return tests.index(True) + 1
    likeness = max(difflib.SequenceMatcher(None, query, name).ratio() for name in (*names, *synonyms))
    return _GUESS + 1 - likeness if likeness >= 0.7 else None


def _filled(offer: Offer, values: list[str]) -> Offer:
    if not values or offer.definition is None:
        return offer
    known = describe(offer.definition)
    names = [name for name in offer.definition.headline if {"integer", "number"} & set(known[name].kinds)]
    return replace(
        offer, settings={name: value_of(known[name], text) for name, text in zip(names, values, strict=False)}
    )
