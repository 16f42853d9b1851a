"""The questions that the canvas asks in place: what to add, where to wire, what to call it, which value."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import networkx as nx
from PySide6.QtCore import QPointF, QRect, QRectF, QSize

from engine.errors import UserError
from engine.graph.document import End, Node, Wire
from engine.graph.layout import GAP_X
from engine.graph.rules import port_refusal
from engine.nodes.settings import describe
from gui.canvas.items import Card, Frame, Socket, setting_value
from gui.canvas.painting import Artist
from gui.canvas.popups import Choice, Chooser, LineEditor, NoteEditor, Popup
from gui.canvas.routes import curve
from gui.document import adding, grouping, offers, placing, wiring
from gui.document.offers import Offer
from gui.inspector.values import text_of, value_of
from gui.theme import CARD_WIDTH, HEADER

if TYPE_CHECKING:
    from gui.canvas.view import Canvas

MOST_LISTED = 200
_PORT_LEVEL = HEADER + 12


class Prompts:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.document = canvas, canvas.document
        self._popup: Popup | None = None
        self._loose_wire: tuple[Popup | None, Socket, QPointF] | None = None

    @property
    def popup(self) -> Popup | None:
        return self._popup if self._popup and self._popup.is_open else None

    def dismiss(self) -> None:
        if self.popup:
            self.popup.dismiss()

    def graph_changed(self) -> None:
        """A question was about the graph as it stood, but a note's text is too much to lose."""
        if not isinstance(self.popup, NoteEditor):
            self.dismiss()

    def paint(self, artist: Artist) -> None:
        """The wire that waits for the node being chosen."""
        if self._loose_wire and self._loose_wire[0] is self.popup:
            _, socket, tip = self._loose_wire
            artist.wire(curve(socket.point, tip) if socket.output else curve(tip, socket.point), artist.colors.accent)

    def commit(self) -> None:
        """Take whatever is being typed into the document."""
        if self.popup:
            self.popup.leave()

    def add(self, at: QPointF | None = None) -> None:
        """Search for a node to add: at this point, or else where it follows the selection."""
        graph, selection = self.document.graph, self.document.selection
        prompt, among = "Add a node", list(offers.offers().values())
        if wire := self.canvas.selected_wire:
            prompt = "Insert in the wire"
            among = [offer for offer in offers.taking(self.document.analysis, wire.source) if offer.passes_through]
        elif selection:
            last = graph[adding.chain_end(graph, selection)]
            prompt = f"Add {'after' if last.outputs else 'before' if last.inputs else 'beside'} {last.id}"
            if source := wiring.first_output(last):
                fitting = offers.taking(self.document.analysis, source)
                among = fitting + [offer for offer in among if offer not in fitting]
        self._offer(prompt, among, partial(self.add_offer, at=at), at)

    def add_offer(self, offer: Offer, at: QPointF | None = None) -> None:
        """Into the selected wire, after the selected node, or else loose."""
        canvas, document = self.canvas, self.document
        wire, corner = canvas.selected_wire, None if at is None else self._corner(at - QPointF(CARD_WIDTH / 2, 0))
        if wire and offer.passes_through:
            self._splice(offer, wire, corner)
        elif document.selection:
            saw_all = canvas.visible_area().contains(canvas.scene.extent())
            adding.add_after(document, offer, document.selection, corner)
            if saw_all and at is None:
                canvas.keep_all_in_view()
        else:
            with document.macro(f"Add {offer.title}"):
                corner = self._corner(canvas.spot()) if corner is None else corner
                placing.step_clear(document, adding.add(document, offer, corner), tight=True)
        canvas.reveal()

    def add_for_wire(self, socket: Socket, at: QPointF) -> None:
        """Offer what fits the loose end of a wire."""
        analysis, end = self.document.analysis, socket.ends[0]

        def add(offer: Offer) -> None:
            if socket.output:
                # Dropped just past its port, a card would cover the wire's shape.
                x = max(at.x(), socket.point.x() + GAP_X) if at.x() > socket.point.x() else at.x()
                adding.add(self.document, offer, self._corner(QPointF(x, at.y())), source=end)
            else:
                adding.add(self.document, offer, self._corner(at - QPointF(CARD_WIDTH, 0)), target=end)
            self.canvas.reveal()

        among = offers.taking(analysis, end) if socket.output else offers.giving(analysis)
        self._offer(f"Wire {self.document.graph[end[0]].id} to a new node", among, add, at)
        self._loose_wire = self.popup, socket, at

    def replace(self) -> None:
        keys = self.document.selection
        old = self.document.graph[keys[0]]
        among = [offer for offer in offers.offers().values() if offer.definition and offer.name != old.type]
        among.sort(key=lambda offer: old.definition is None or offer.category != old.definition.category)
        self._offer(f"Replace {old.id} with", among, partial(adding.replace_nodes, self.document, keys), None)

    def wire_to(self) -> None:
        """List the inputs that the selected node can feed, by name. Choosing a wire that exists removes it."""
        document, graph = self.document, self.document.graph
        giver = graph[adding.chain_end(graph, document.selection)]
        cyclic = {giver.key, *nx.ancestors(graph.network, giver.key)}
        wires = {(wire.source, wire.target): wire for wire in graph.wires_from(giver.key)}

        def choices(node: Node) -> Iterable[Choice]:
            for out, into in ((out.name, into.name) for out in giver.outputs for into in node.inputs):
                if node.key not in cyclic and not port_refusal(giver, out, node, into):
                    pair: tuple[End, End] = (giver.key, out), (node.key, into)
                    title = f"{out} → " * (len(giver.outputs) > 1) + node.id + f".{into}" * (len(node.inputs) > 1)
                    if pair in wires:
                        run = partial(wiring.disconnect, document, [wires[pair]])
                        yield self._choice(title, run, "remove the wire", node)
                    else:
                        yield self._choice(title, partial(wiring.connect, document, *pair), "", node)

        self._choose(f"Wire {giver.id} to", partial(self._by_name, choices), None)

    def find(self) -> None:
        def go(key: str) -> None:
            self.document.select(self.canvas.scene.cards[key].keys)
            self.canvas.fit_selection()

        find = partial(self._by_name, lambda node: [self._choice(node.id, partial(go, node.key), "", node)])
        self._choose("Find a node by name", find, None)

    def rename(self, item: Card | Frame) -> None:
        if item.group is None:
            text, run = self.document.graph[item.keys[0]].id, partial(self.document.rename, item.keys[0])
        else:
            text, run = item.title, partial(grouping.rename_group, self.document, item.group)
        header = item.header
        header.setWidth(min(header.width(), 2 * CARD_WIDTH))
        self._show(LineEditor(self.canvas, text, partial(self.canvas.attempt, run)), header)

    def edit(self, card: Card, index: int = 0) -> None:
        """Edit a note, or a setting that a card shows. The value goes to every selected node of that type."""
        document, node = self.document, self.document.graph[card.keys[0]]
        if card.note is not None:
            editor = NoteEditor(self.canvas, card.note, partial(self._write_note, node.key))
            self._show(editor, card.rect, QSize(320, 160))
            return
        if index >= len(card.settings) or node.definition is None or node.type == "input":
            if index == 0:
                self.canvas.inspect_requested.emit(node.key)
            return
        name, _, box = card.settings[index]
        info = describe(node.definition)[name]
        keys = [key for key in dict.fromkeys((node.key, *document.selection)) if document.graph[key].type == node.type]

        def set_value(value: Any) -> None:
            checked = node.with_settings(**{name: value}).checked
            if isinstance(checked, str) and checked != node.checked:
                raise UserError(checked)
            document.set_settings(keys, {name: value})

        def accept(text: str) -> bool:
            return self.canvas.attempt(lambda: set_value(value_of(info, text)))

        if not info.kinds:
            choices = [self._choice(word, partial(set_value, word), "", node) for word in info.choices]
            self._choose(name, lambda text: [each for each in choices if text.strip() in each.title], box.center())
        else:
            text, then = text_of(info, setting_value(node, name)), partial(self._edit_key, node.key, index + 1)
            self._show(LineEditor(self.canvas, text, accept, then), box.adjusted(44, 0, 0, 0))

    def _write_note(self, key: str, text: str) -> None:
        self.document.set_settings([key] if key in self.document.graph else [], {"text": text})

    def _edit_key(self, key: str, index: int) -> None:
        self.edit(self.canvas.scene.cards[key], index)

    def _splice(self, offer: Offer, wire: Wire, corner: QPointF | None) -> None:
        if corner is None:
            corner = self._corner(self.canvas.scene.links[wire].path.pointAtPercent(0.5))
        adding.add(self.document, offer, corner, wires=self.canvas.scene.twins(wire))

    def _corner(self, port: QPointF) -> QPointF:
        """Where a card stands whose first input is here."""
        return self.canvas.snapped(port - QPointF(0, _PORT_LEVEL))

    def _offer(self, prompt: str, among: list[Offer], run: Callable[[Offer], object], at: QPointF | None) -> None:
        def choice(offer: Offer) -> Choice:
            aside = ", ".join(f"{name} {value}" for name, value in offer.settings.items()) or offer.category
            return Choice(offer.title, partial(self.canvas.attempt, run, offer), aside, offer.category, offer.summary)

        self._choose(prompt, lambda text: [choice(offer) for offer in offers.search(text, among)], at)

    def _choice(self, title: str, run: Callable[[], object], aside: str, node: Node) -> Choice:
        kind, category = (node.definition.title, node.definition.category) if node.definition else (node.type, "")
        return Choice(title, partial(self.canvas.attempt, run), aside or kind, category)

    def _by_name(self, choices: Callable[[Node], Iterable[Choice]], text: str) -> list[Choice]:
        words, whole = text.casefold().split(), text.casefold().strip()
        nodes = sorted(self.document.graph.nodes(), key=lambda node: node.id.casefold() != whole)
        found = (each for node in nodes for each in choices(node))
        matches = (each for each in found if all(word in f"{each.title} {each.aside}".casefold() for word in words))
        return list(islice(matches, MOST_LISTED))

    def _choose(self, prompt: str, find: Callable[[str], list[Choice]], at: QPointF | None) -> None:
        self.commit()
        self._popup = chooser = Chooser(self.canvas, prompt + "…", find)
        chooser.open_at(self.canvas.camera.to_view(self.canvas.spot() if at is None else at).toPoint())

    def _show(self, popup: Popup, area: QRectF, least: QSize | None = None) -> None:
        self.commit()
        self._popup = popup
        over = self.canvas.camera.transform().mapRect(area).toRect()
        rect = QRect(over.topLeft(), over.size().expandedTo(least or QSize(76, popup.sizeHint().height())))
        rect.moveCenter(over.center())
        popup.open(rect)
