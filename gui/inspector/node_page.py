"""The page of one node, and that of several."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QLineEdit

from engine.errors import UserError
from engine.graph.document import End, Node, Wire
from engine.ir.schema import shape_text
from engine.nodes.base import NodeType, Port, typed
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.features import Select
from engine.nodes.settings import describe
from engine.program.curves import curve
from engine.program.lowering import array_name
from gui.inspector.editors import Choice, Editor, Entry
from gui.inspector.grid import MOST_CELLS, WeightGrid
from gui.inspector.lists import MOST_LISTED, InputOrder, Ticks
from gui.inspector.page import Page, prior_text
from gui.inspector.pictures import CurvePlot, Formula, Typesetter
from gui.widgets import Line, Text, beside, having
from gui.workbench import Workbench

LONGEST_TITLE = 140
_EMPTY = {"l1": "as training", "l2": "as training", "stride": "as size", "weight": "not typed", "bias": "not typed"}
"""What it means to leave a setting empty."""


def ordered_names(definition: type[NodeType]) -> list[str]:
    """The headline settings, then the type's own, then those that it inherits. Freezing comes last."""
    fields = definition.model_fields
    declared = [name for base in definition.__mro__ for name in getattr(base, "__annotations__", {}) if name in fields]
    names = dict.fromkeys((*definition.headline, *(fields[name].alias or name for name in declared)))
    return sorted(names, key=lambda name: name == "frozen")


def usual_editors(definition: type[NodeType]) -> dict[str, Editor]:
    infos = describe(definition)
    return {name: Entry(infos[name], empty) for name, empty in _EMPTY.items() if name in infos and infos[name].optional}


class NamedPage(Page):
    """Starts with the node's name, type, sizes and problems."""

    def __init__(self, bench: Workbench, keys: tuple[str, ...]) -> None:
        super().__init__(bench, keys)
        self.key = keys[0]
        definition = self.node.definition
        self.about = definition.summary().replace("`", "") if definition else ""
        self.name = having(QLineEdit(), objectName="name", accessibleName="Name", maximumWidth=130, minimumWidth=60)
        self.name.editingFinished.connect(self._rename)
        self.sizes = Line(tone="muted")
        title = Line(definition.title if definition else self.node.type, "heading")
        title.ensurePolished()
        title.setMinimumWidth(min(title.sizeHint().width(), LONGEST_TITLE))
        self.add(beside(title, self.name, None, self.sizes), self.problem)

    @property
    def node(self) -> Node:
        return self.document.graph[self.key]

    def refresh(self) -> None:
        super().refresh()
        if not self.name.isModified():
            self.name.setText(self.node.id)
        self.sizes.setText(self._sizes())
        self.sizes.setToolTip(self.sizes.text())
        self.show_problems(self.key)

    def _sizes(self) -> str:
        analysis = self.document.analysis
        shape, site = analysis.shape(self.key), analysis.sites.get(self.key)
        if self.node.bypassed or shape is None:
            return "bypassed" * self.node.bypassed
        if self.node.type == "input":
            ports = [(port.name, analysis.signals.get((self.key, port.name))) for port in self.node.outputs]
            return " · ".join(f"{name}: {shape_text(signal.shape)}" for name, signal in ports if signal)
        shapes = ", ".join(shape_text(signal.shape) for signal in site.inputs[:4]) if site else ""
        count = analysis.parameters(self.key)
        parameters = f" · {count:,} param{'eter' * (len(shape) < 3)}{'s' * (count > 1)}" if count else ""
        return f"{shapes} → {shape_text(shape)}{parameters}".removeprefix(" → ")

    def _rename(self) -> None:
        if self.stale or self.name.text() == self.node.id:
            return
        try:
            self.document.rename(self.key, self.name.text())
        except UserError as error:
            self.explained.emit(str(error), "error")
        self.name.setText(self.node.id)


class NodePage(NamedPage):
    def __init__(self, bench: Workbench, keys: tuple[str, ...], typesetter: Typesetter) -> None:
        super().__init__(bench, keys)
        self.plot: CurvePlot | None = None
        definition = self.node.definition
        if definition is None:
            kinds = Choice([(kind.title, name) for name, kind in NODE_TYPES.items()])
            kinds.show_value(None)
            kinds.edited.connect(self._retype)
            self.add(beside(Line("Make it a"), kinds, grow=1))
            return
        self.plot = CurvePlot() if curve(definition()) else None
        formula = Formula(definition.formula, typesetter) if definition.formula else None
        # Under a formula and several settings, a plot would be out of sight.
        side_by_side = bool(formula and self.plot) and len(describe(definition)) > 1
        if formula and not side_by_side:
            self.add(formula)
        self.form = self.add_form(definition, keys, ordered_names(definition), self._editors(definition))
        if len(self._inputs()) > 1:
            self.add(InputOrder(self.document, self.key))
        if self.plot:
            self.body.addWidget(beside(formula, self.plot) if side_by_side else self.plot, 100)

    def outline(self) -> Hashable:
        definition = self.node.definition
        unknown = tuple(self.subject(definition, self.keys).unknown()) if definition else ()
        wires = tuple(self.document.graph.wires_into(self.key)) if self._inputs() else ()
        return self.node.type, unknown, wires, self._inputs(), self._columns()

    def refresh(self) -> None:
        super().refresh()
        checked, analysis = self.node.checked, self.document.analysis
        if self.plot:
            self.plot.show_curve(None if isinstance(checked, str) else curve(checked))
        if self.forms and "l2" in self.form.rows:
            own = getattr(checked, "l2", 0)
            self.form.remark("l2", prior_text(analysis, analysis.training.l2 if own is None else own))

    def _inputs(self) -> tuple[str, ...]:
        many = any(port.many for port in self.node.inputs)
        return tuple(InputOrder.titles(self.document, self.key)) if many else ()

    def _columns(self) -> tuple[tuple[str | int, ...], tuple[str, ...]]:
        """What a `select` can choose from, and the name at each place."""
        analysis = self.document.analysis
        ends = analysis.sources.get(self.key) if self.node.definition is Select else None
        signal = analysis.signals.get(ends[0]) if ends else None
        if signal is None or len(signal.shape) != 1 or signal.size > MOST_LISTED:
            return (), ()
        return tuple(dict.fromkeys((*signal.columns, *signal.names))) or tuple(range(signal.size)), signal.names

    def _editors(self, definition: type[NodeType]) -> dict[str, Editor]:
        editors = usual_editors(definition)
        options, places = self._columns()
        if options:
            editors["columns"] = Ticks(options, places)
        for name, info in describe(definition).items():
            if info.kinds == ("number", "list"):
                editors[name] = Entry(info, _EMPTY.get(name, ""), ("grid", partial(self._open_grid, name)))
                editors[name].wide = name in definition.headline
        return editors

    def _retype(self, kind: str, _merge: bool) -> None:
        """Wires that name no port go to the new type's first."""
        document, node = self.document, replace(self.node, type=kind)

        def named(end: End, ports: tuple[Port, ...]) -> End:
            return (self.key, ports[0].name) if end == (self.key, "") and ports else end

        with document.macro("Change the type"):
            document.put(node)
            for wire in document.graph.wires_of([self.key]):
                document.remove_wire(wire)
                document.add_wire(Wire(named(wire.source, node.outputs), named(wire.target, node.inputs), wire.order))

    def _open_grid(self, setting: str) -> None:
        """It starts from the trained weights if there are any, and else from those that are typed."""
        analysis, name = self.document.analysis, "bias" if setting == "bias" else "weight"
        weight, site = analysis.weights.get(self.key, {}).get(name), analysis.sites.get(self.key)
        if weight is None or site is None:
            self.explained.emit(f"The {name} has no shape yet: wire the node, and clear any problem.", "error")
            return
        if weight.size > MOST_CELLS:
            self.explained.emit(f"A grid holds up to {MOST_CELLS:,} numbers, and this has {weight.size:,}.", "error")
            return
        state = self.bench.link.checkpoint.state
        values = state.arrays.get(array_name((self.key, name))) if state else None
        if values is None or values.shape != weight.shape:
            written = self.node.settings.get(setting)
            start = weight.start if written is None else typed(setting, written, weight.shape)
            values = np.broadcast_to(start, weight.shape)
        grid = WeightGrid(self.window(), f"{self.node.id}: {name}", values, site.inputs[0].names if site.inputs else ())
        write = self.form.subject.write
        grid.accepted.connect(lambda: write({setting: grid.numbers}, False))
        grid.open()


class SeveralPage(Page):
    """A form for each type among the selected nodes, which edits all nodes of that type."""

    about = "A change applies to every selected node of that type."

    def __init__(self, bench: Workbench, keys: tuple[str, ...]) -> None:
        super().__init__(bench, keys)
        self.sizes = Line(tone="muted")
        self.add(beside(Line(f"{len(keys):,} nodes", "heading"), None, self.sizes))
        for definition, members in self._by_type().items():
            self.add(Text(definition.title + f" × {len(members):,}" * (len(members) > 1), "heading"))
            names = [name for name in ordered_names(definition) if "list" not in describe(definition)[name].kinds]
            self.add_form(definition, members, names, usual_editors(definition))

    def _by_type(self) -> dict[type[NodeType], list[str]]:
        groups: dict[type[NodeType], list[str]] = {}
        for key in self.keys:
            node = self.document.graph[key]
            if node.definition and node.type not in ("input", "note", "select") and describe(node.definition):
                groups.setdefault(node.definition, []).append(key)
        return groups

    def outline(self) -> Hashable:
        groups = self._by_type().items()
        return tuple((kind, tuple(keys), tuple(self.subject(kind, keys).unknown())) for kind, keys in groups)

    def refresh(self) -> None:
        super().refresh()
        self.sizes.setText(f"{sum(map(self.document.analysis.parameters, self.keys)):,} parameters")
