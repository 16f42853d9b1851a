"""The open graph. Every edit goes through here, and is one step on the undo stack."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from weakref import proxy

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph, Group, Node, Wire, changed
from engine.graph.rules import name_refusal
from engine.graph.structure import Problem
from engine.ir.schema import Schema
from gui.document.change import Change
from gui.document.footprint import place_missing
from gui.waiting import long_work, progress


class Document(QObject):
    loaded = Signal()
    """`graph` is another object. Followed by `analysis_changed`, but not by `changed` or `meaning_changed`."""
    changed = Signal(object)
    """With the `Change`, once for each edit, undo and redo."""
    meaning_changed = Signal()
    """After `changed`, unless only positions, groups and notes did."""
    analysis_changed = Signal()
    """Shapes or problems may differ."""
    selection_changed = Signal()

    def __init__(self, graph: Graph | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.selection: tuple[str, ...] = ()
        self._open: Change | None = None
        self._analysis: Analysis | None = None
        self._problems: dict[str | None, list[Problem]] | None = None
        self.load(Graph() if graph is None else graph)

    @long_work("Opening")
    def load(self, graph: Graph) -> None:
        """Start on another graph, with no history, schema or run problems."""
        self.select(())
        place_missing(graph)
        self.graph = graph
        self.schema: Schema | None = None
        self._run_problems: list[Problem] = []
        self._forget_analysis()
        self.undo_stack.clear()
        self.loaded.emit()
        self.analysis_changed.emit()

    @property
    def analysis(self) -> Analysis:
        if self._analysis is None:
            progress().report()
            self._analysis = Analysis(self.graph, self.schema)
        return self._analysis

    @long_work("Working out the shapes")
    def set_schema(self, schema: Schema | None) -> None:
        if schema != self.schema:
            self.schema = schema
            self._forget_analysis()
            self.analysis_changed.emit()

    def set_run_problems(self, problems: Iterable[Problem]) -> None:
        """Faults that only the trainer can see, such as a missing data file."""
        problems = list(problems)
        if problems != self._run_problems:
            self._run_problems, self._problems = problems, None
            self.analysis_changed.emit()

    def problems(self, key: str | None) -> list[Problem]:
        """A node's problems, blocking ones first, or with None those of the graph as a whole."""
        if self._problems is None:
            self._problems = {}
            found = dict.fromkeys([*self.analysis.problems, *self._run_problems])
            for problem in sorted(found, key=lambda problem: not problem.blocking):
                self._problems.setdefault(problem.key, []).append(problem)
        return self._problems.get(key, [])

    def select(self, keys: Iterable[str]) -> None:
        selection = tuple(key for key in dict.fromkeys(keys) if key in self.graph)
        if selection != self.selection:
            self.selection = selection
            if self._open is None:
                self.selection_changed.emit()

    @contextmanager
    def macro(self, text: str, merge: Hashable = None) -> Iterator[None]:
        """Make the edits inside one undo step, announced at its end. An exception takes them all back.

        A step joins the one before it if both have the same `merge`.
        """
        if self._open is not None:
            yield
            return
        change = self._open = Change()
        selection = self.selection
        with long_work(text):
            try:
                yield
            except BaseException:
                self._apply(change.inverse())
                self.selection = selection
                raise
            finally:
                self._open = None
            if change:
                self.undo_stack.push(_Step(self, text, change, merge))
            self._announce(change, selection)

    def set_settings(self, keys: Iterable[str], changes: Mapping[str, Any], merge: bool = False) -> None:
        """None removes a setting. With `merge`, a run of edits to the same settings is one step."""
        keys = (keys,) if isinstance(keys, str) else tuple(keys)
        with self.macro(f"Set {', '.join(changes)}", (keys, *changes) if merge else None):
            self.put(*(self.graph[key].with_settings(**changes) for key in keys))

    def set_training(self, changes: Mapping[str, Any], merge: bool = False) -> None:
        with self.macro(f"Set {', '.join(changes).replace('_', ' ')}", ("training", *changes) if merge else None):
            self._record(Change(training=(self.graph.training, changed(self.graph.training, changes))))

    def rename(self, key: str, id: str) -> None:
        """Raises `UserError` if the name is not allowed."""
        if refusal := name_refusal(self.graph, id.strip(), key):
            raise UserError(refusal)
        with self.macro("Rename"):
            self.put(replace(self.graph[key], id=id.strip()))

    def reorder_inputs(self, key: str, wires: Sequence[Wire]) -> None:
        """Put wires from `graph.wires_into(key)` in this order."""
        with self.macro(f"Reorder the inputs of {self.graph[key].id}"):
            self.remove_wire(*wires)
            for wire, order in zip(wires, sorted(wire.order for wire in wires), strict=True):
                self.add_wire(replace(wire, order=order))

    def replace_network(self, graph: Graph, text: str) -> None:
        """Take on another graph's nodes, wires, groups and training settings, such as those of an edited copy."""
        graph = graph.copy()
        place_missing(graph)
        with self.macro(text):
            self.remove_wire(*self.graph.wires())
            self.remove([node.key for node in self.graph.nodes() if node.key not in graph])
            self.put(*graph.nodes())
            self.add_wire(*graph.wires())
            self.set_groups(graph.groups)
            self._record(Change(training=(self.graph.training, graph.training)))

    def put(self, *nodes: Node) -> None:
        """Add nodes, or replace those with their keys."""
        self._record(Change({node.key: (self.graph.get(node.key), node) for node in nodes}))

    def remove(self, keys: Iterable[str]) -> None:
        """Remove nodes, with their wires and their places in groups."""
        gone = set(keys)
        groups = tuple(
            replace(group, members=members)
            for group in self.graph.groups
            if (members := tuple(key for key in group.members if key not in gone))
        )
        nodes: dict[str, tuple[Node | None, Node | None]] = {key: (self.graph[key], None) for key in sorted(gone)}
        self._record(Change(nodes, self.graph.wires_of(gone), groups=(self.graph.groups, groups)))

    def add_wire(self, *wires: Wire) -> None:
        self._record(Change(added_wires=set(wires)))

    def remove_wire(self, *wires: Wire) -> None:
        self._record(Change(removed_wires=set(wires)))

    def set_groups(self, groups: Iterable[Group]) -> None:
        self._record(Change(groups=(self.graph.groups, tuple(groups))))

    def _record(self, change: Change) -> None:
        with self.macro("Edit"):
            assert self._open is not None
            self._apply(change)
            self._open.extend(change)
            progress().report()

    def _apply(self, change: Change) -> None:
        change.apply(self.graph)
        if self._analysis is not None and change.needs_analysis:
            self._forget_analysis()

    def _replay(self, change: Change) -> None:
        selection = self.selection
        self._apply(change)
        self.selection = tuple(key for key, (before, _) in change.nodes.items() if before is None) or selection
        self._announce(change, selection)

    def _announce(self, change: Change, selection: tuple[str, ...]) -> None:
        self.selection = tuple(key for key in self.selection if key in self.graph)
        if change:
            self.changed.emit(change)
        if self.selection != selection:
            self.selection_changed.emit()
        if change.needs_analysis:
            self.analysis_changed.emit()
            if change.alters_meaning:
                self.meaning_changed.emit()

    def _forget_analysis(self) -> None:
        self._analysis = self._problems = None


class _Step(QUndoCommand):
    """A change that was already made when it is pushed."""

    def __init__(self, document: Document, text: str, change: Change, merge: Hashable) -> None:
        super().__init__(text)
        self._document, self._merge, self._undone = proxy(document), merge, False
        self._change = Change()
        self._change.extend(change)

    def id(self) -> int:
        return -1 if self._merge is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Step) or other._merge != self._merge:
            return False
        self._change.extend(other._change)
        self.setObsolete(not self._change)
        return True

    @long_work("Undo")
    def undo(self) -> None:
        self._undone = True
        self._document._replay(self._change.inverse())

    @long_work("Redo")
    def redo(self) -> None:
        if self._undone:
            self._document._replay(self._change)
