"""Everything that the editor offers in menus and on keys."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from engine.graph.layout import STEP, distinct_groups
from gui.actions import Action
from gui.canvas.items import Card
from gui.document import clipboard, grouping, offers, placing, wiring

if TYPE_CHECKING:
    from gui.canvas.view import Canvas

DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_Standard = QKeySequence.StandardKey


class Commands:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.document = canvas, canvas.document
        self.records = [*self._editing(), *self._selecting(), *self._adding(), *self._viewing()]

    def show_menu(self, at: QPointF, on_item: bool) -> None:
        """The context menu: what applies to the selection or, on empty canvas, to the place."""
        menu = QMenu(self.canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if on_item:
            records = [record for record in self.records if record.menu == "Edit" and record.section in (1, 2, 3, 4)]
        else:
            menu.addAction("Add a node…\tTab", partial(self.canvas.prompts.add, at))
            titles = ("Paste", "Select all", "Arrange", "Fit to view")
            records = [record for record in self.records if record.title in titles]
        section = None
        for record in (record for record in records if record.enabled is None or record.enabled()):
            if record.section != section and not menu.isEmpty():
                menu.addSeparator()
            section = record.section
            key = "".join(key.toString(QKeySequence.SequenceFormat.NativeText) for key in record.shortcuts()[:1])
            menu.addAction(f"{record.title}\t{key}", record.run)
        if on_item and len(self.document.selection) == 1 and (card := self._last_card()).settings:
            menu.addSeparator()
            self.canvas.row_menu.emit(menu, card.keys[0], card.settings[card.setting_at(at)][0])
        menu.popup(self.canvas.mapToGlobal(self.canvas.camera.to_view(at).toPoint()))

    def _action(self, menu: str, section: int, title: str, key: Any, run: Callable[[], object], **more: Any) -> Action:
        """Its key works only on the canvas, so that it leaves typing elsewhere alone."""
        return Action(title, menu, partial(self.canvas.attempt, run), section, key, **{"scope": self.canvas, **more})

    def _editing(self) -> list[Action]:
        canvas, document, stack = self.canvas, self.document, self.document.undo_stack
        edit = partial(self._action, "Edit")
        some = {"enabled": lambda: bool(document.selection)}
        grouped = {"enabled": lambda: bool(self._groups())}

        def on_selection(run: Callable[..., object], **more: Any) -> Callable[[], object]:
            return lambda: run(document, document.selection, **more)

        def any_selected(test: Callable[..., object]) -> Callable[[], bool]:
            return lambda: any(test(document.graph[key]) for key in document.selection)

        return [
            edit(0, "Undo", _Standard.Undo, stack.undo, icon="undo", enabled=stack.canUndo, scope=None),
            edit(0, "Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), stack.redo, icon="redo", enabled=stack.canRedo, scope=None),
            edit(1, "Cut", _Standard.Cut, self._cut, icon="content-cut", **some),
            edit(1, "Copy", _Standard.Copy, partial(clipboard.copy, document), icon="content-copy", **some),
            edit(1, "Paste", _Standard.Paste, self._paste, icon="content-paste"),
            edit(1, "Duplicate", "Ctrl+D", self._duplicate, **some),
            edit(1, "Delete", ("Del", "Backspace"), self._delete, icon="trash-can-outline", enabled=self._deletable),
            edit(
                1,
                "Delete and reconnect",
                ("Ctrl+Del", "Ctrl+Backspace"),
                on_selection(wiring.delete, reconnect=True),
                **some,
            ),
            edit(2, "Edit value", ("Return", "Enter"), self._edit, **some),
            edit(2, "Rename", "F2", self._rename, **some),
            edit(2, "Replace with…", "R", canvas.prompts.replace, **some),
            edit(2, "Bypass", "M", on_selection(wiring.toggle_bypass), enabled=any_selected(wiring.can_bypass)),
            edit(3, "Wire to…", "W", canvas.prompts.wire_to, enabled=any_selected(wiring.first_output)),
            edit(3, "Wire in selected order", "F", on_selection(wiring.connect_in_turn), enabled=self._several),
            edit(3, "Detach", "D", on_selection(wiring.detach), **some),
            edit(4, "Group", "Ctrl+G", on_selection(grouping.group), icon="group", **some),
            edit(4, "Ungroup", "Ctrl+Shift+G", on_selection(grouping.ungroup), **grouped),
            edit(4, "Collapse or expand", "H", self._toggle_groups, enabled=lambda: bool(document.graph.groups)),
            edit(5, "Arrange", "L", self._arrange, icon="sitemap-outline"),
        ]

    def _selecting(self) -> list[Action]:
        document, select = self.document, partial(self._action, "Edit/Select")
        records = [
            select(
                5, "Select all", _Standard.SelectAll, lambda: document.select(n.key for n in document.graph.nodes())
            ),
            select(5, "Find by name…", _Standard.Find, self.canvas.prompts.find),
        ]
        for name, way in DIRECTIONS.items():
            records += [
                select(6, f"Select {name.lower()}", name, partial(self._walk, way, False)),
                select(7, f"Extend {name.lower()}", f"Shift+{name}", partial(self._walk, way, True)),
                self._action("Edit/Move", 5, f"Move {name.lower()}", f"Ctrl+{name}", partial(self._nudge, way)),
                self._action(
                    "View/Pan", 1, f"Pan {name.lower()}", f"Alt+{name}", partial(self.canvas.pan, QPointF(*way) * -96)
                ),
            ]
        return records

    def _adding(self) -> list[Action]:
        prompts = self.canvas.prompts
        return [
            self._action("Add", 0, "Search…", ("Tab", "Shift+A"), prompts.add, icon="magnify"),
            *(
                self._action(f"Add/{offer.category}", 1, offer.title, (), partial(prompts.add_offer, offer))
                for offer in offers.offers().values()
            ),
        ]

    def _viewing(self) -> list[Action]:
        canvas, view = self.canvas, partial(self._action, "View")
        return [
            view(0, "Fit to view", "Home", canvas.fit, icon="fit-to-screen-outline"),
            view(0, "Zoom to selection", ".", canvas.fit_selection),
            view(0, "Zoom in", ("Ctrl++", "Ctrl+=", "+", "="), partial(canvas.zoom, 1.25), icon="magnify-plus-outline"),
            view(0, "Zoom out", ("Ctrl+-", "-"), partial(canvas.zoom, 0.8), icon="magnify-minus-outline"),
            view(0, "Actual size", "Ctrl+0", lambda: canvas.zoom(1 / canvas.camera.zoom)),
            view(1, "Go to canvas", "F6", canvas.setFocus, scope=None),
            view(2, "Snap to grid", (), self._toggle_snap, checked=lambda: canvas.snaps),
            view(2, "Minimap", (), canvas.minimap.toggle, checked=lambda: canvas.minimap.wanted),
        ]

    def _groups(self) -> list[int]:
        return grouping.groups_of(self.document.graph, self.document.selection)

    def _several(self) -> bool:
        return len(self.document.selection) > 1

    def _deletable(self) -> bool:
        return bool(self.document.selection or self.canvas.selected_wire)

    def _last_card(self) -> Card:
        return self.canvas.scene.cards[self.document.selection[-1]]

    def _cut(self) -> None:
        clipboard.copy(self.document)
        wiring.delete(self.document, self.document.selection)

    def _paste(self) -> None:
        clipboard.paste(self.document, self.canvas.spot())
        self.canvas.reveal()

    def _duplicate(self) -> None:
        clipboard.duplicate(self.document)
        self.canvas.reveal()

    def _delete(self) -> None:
        if wire := self.canvas.selected_wire:
            wiring.disconnect(self.document, self.canvas.scene.twins(wire))
        else:
            wiring.delete(self.document, self.document.selection)

    def _edit(self) -> None:
        if self._last_card().group is None:
            self.canvas.prompts.edit(self._last_card())
        else:
            self._toggle_groups()

    def _rename(self) -> None:
        scene = self.canvas.scene
        frames = (frame for frame in scene.frame_index if set(frame.keys) == scene.selected)
        self.canvas.prompts.rename(next(frames, None) or self._last_card())

    def _toggle_groups(self) -> None:
        """The selected groups or, with nothing selected, all."""
        groups = distinct_groups(self.document.graph)
        chosen = self._groups() if self.document.selection else list(groups)
        grouping.set_collapsed(self.document, chosen, not all(groups[index].collapsed for index in chosen))
        self.canvas.reveal()

    def _arrange(self) -> None:
        cards = {self.canvas.scene.cards[key] for key in self.document.selection}
        if 1 < len(cards) < len(self.canvas.scene.card_index):
            placing.arrange(self.document, [key for card in cards for key in card.keys])
            self.canvas.reveal()
        else:
            placing.arrange(self.document)
            self.canvas.fit()

    def _toggle_snap(self) -> None:
        self.canvas.snaps = not self.canvas.snaps

    def _nudge(self, way: tuple[int, int]) -> None:
        placing.move(self.document, self.document.selection, way[0] * STEP, way[1] * STEP, merge=True)
        self.canvas.reveal()

    def _walk(self, way: tuple[int, int], extend: bool) -> None:
        """Left and right follow the wires where there are any. Otherwise the nearest card that way is next."""
        scene, selection = self.canvas.scene, self.document.selection
        cards = list(scene.card_index)
        if selection:
            here = self._last_card()
            origin = here.rect.topLeft()

            def span(card: Card) -> tuple[float, float]:
                offset = card.rect.topLeft() - origin
                return offset.x() * way[0] + offset.y() * way[1], abs(offset.x() * way[1] + offset.y() * way[0])

            wires = [link.wire for link in scene.links_of(here.keys) if way[0] and not link.target]
            wired = [scene.cards[(wire.target if way[0] > 0 else wire.source)[0]] for wire in wires]
            cards = [card for card in wired if card is not here] or [card for card in cards if span(card)[0] > 0]
            cards.sort(key=lambda card: (span(card)[0] + 2 * span(card)[1], card.rect.top()))
        else:
            cards.sort(key=lambda card: (card.note is not None, card.rect.left(), card.rect.top()))
        if cards:
            kept = [key for key in selection if extend and key not in cards[0].keys]
            self.document.select([*kept, *cards[0].keys])
            self.canvas.reveal(cards[0].keys)
