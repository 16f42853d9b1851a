"""Random edits, undos, saves and loads, with and without a run in progress."""

from contextlib import suppress

import networkx as nx
import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from engine.errors import UserError
from engine.graph.file import format_graph, read_graph
from gui.canvas.scene import Scene
from gui.document import adding, clipboard, grouping, placing, wiring
from gui.document.document import Document
from gui.document.offers import offers
from tests.support.canvas import POINTS, chain, file_of
from tests.support.windows import PATIENCE_MS, settle

PICK = st.integers(0, 1000)
OFFERS = st.sampled_from(list(offers().values()))
PLACES = st.builds(QPointF, st.integers(-200, 900), st.integers(-200, 400))
STEPS = st.integers(-300, 300)


def one_of(items, pick):
    return items[pick % len(items)]


def looks(scene):
    cards = {
        key: (c.keys, c.rect, c.title, c.name, c.settings, c.inputs, c.outputs, c.status)
        for key, c in scene.cards.items()
    }
    links = {wire: (link.start, link.end, link.path.currentPosition()) for wire, link in scene.links.items()}
    return cards, links, [(frame.title, frame.keys, frame.rect) for frame in scene.frame_index]


def pixels(canvas):
    image = canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint8).astype(int)


def with_selection(method):
    return precondition(lambda self: self.document.selection)(method)


class Editing(RuleBasedStateMachine):
    def __init__(self, canvas, save, load):
        super().__init__()
        self.canvas, self.document, self._save, self._load = canvas, canvas.document, save, load
        self.first = file_of(self.document.graph)
        self.document.select(["bend"])

    def edit(self, run, *arguments, **more):
        """One undo step, or else no change at all."""
        before, steps = file_of(self.document.graph), self.document.undo_stack.index()
        with suppress(UserError):
            run(self.document, *arguments, **more)
        made = self.document.undo_stack.index() - steps
        assert made == 1 or (made == 0 and file_of(self.document.graph) == before)

    @precondition(lambda self: len(self.document.graph))
    @rule(picks=st.lists(PICK, min_size=1, max_size=4))
    def select(self, picks):
        keys = [one_of(self.document.graph.nodes(), pick).key for pick in picks]
        self.document.select(member for key in keys for member in self.canvas.scene.cards[key].keys)

    @rule(offer=OFFERS, at=PLACES)
    def add(self, offer, at):
        self.edit(adding.add, offer, at)

    @with_selection
    @rule(offer=OFFERS)
    def add_after(self, offer):
        self.edit(adding.add_after, offer, self.document.selection)

    @with_selection
    @rule(offer=OFFERS.filter(lambda offer: offer.definition))
    def replace(self, offer):
        self.edit(adding.replace_nodes, self.document.selection, offer)

    @with_selection
    @rule(
        run=st.sampled_from(
            [
                wiring.delete,
                wiring.detach,
                wiring.toggle_bypass,
                wiring.connect_in_turn,
                grouping.ungroup,
                placing.arrange,
            ]
        )
    )
    def act_on_selection(self, run):
        self.edit(run, self.document.selection)

    @with_selection
    @rule()
    def group(self):
        self.edit(grouping.group, self.document.selection)

    @precondition(lambda self: self.document.graph.groups)
    @rule(pick=PICK)
    def toggle_group(self, pick):
        index = pick % len(self.document.graph.groups)
        self.edit(grouping.set_collapsed, [index], not self.document.graph.groups[index].collapsed)

    @with_selection
    @rule(dx=STEPS, dy=STEPS)
    def move(self, dx, dy):
        self.edit(placing.move, self.document.selection, dx, dy)

    @with_selection
    @rule(units=st.sampled_from([None, 1, 5, "auto", -1]), name=st.sampled_from(["a", "b", "first", "x.y"]))
    def set_and_rename(self, units, name):
        self.edit(Document.set_settings, self.document.selection[:1], {"units": units})
        self.edit(Document.rename, self.document.selection[0], name)

    @precondition(lambda self: self.document.selection and len(self.document.graph) < 40)
    @rule(at=PLACES)
    def copy_and_paste(self, at):
        clipboard.copy(self.document)
        self.edit(clipboard.paste, at)

    @precondition(lambda self: self.document.graph.wires())
    @rule(pick=PICK)
    def cut_wire(self, pick):
        self.edit(wiring.disconnect, [one_of(self.document.graph.wires(), pick)])

    @rule(steps=st.integers(-3, 2))
    def undo_or_redo(self, steps):
        self.document.undo_stack.setIndex(self.document.undo_stack.index() + steps)

    @rule(dx=STEPS, dy=STEPS)
    def pan(self, dx, dy):
        self.canvas.pan(QPointF(dx, dy))

    @rule(reopen=st.booleans())
    def save(self, reopen):
        path = self._save()
        written = format_graph(self.document.graph, path.parent, explicit=True)
        saved = read_graph(path)
        saved.extra = self.document.graph.extra  # The save's own id is new each time.
        assert format_graph(saved, path.parent, explicit=True) == written
        if reopen:
            self.teardown()
            self._load(path)
            self.first = file_of(self.document.graph)

    @invariant()
    def the_canvas_matches_the_graph(self):
        QApplication.processEvents()
        graph, scene = self.document.graph, self.canvas.scene
        assert nx.is_directed_acyclic_graph(graph.network) and all(key in graph for key in self.document.selection)
        assert set(scene.cards) == {node.key for node in graph.nodes()} and set(scene.card_index) == set(
            scene.cards.values()
        )
        assert set(scene.links) == {
            w for w in graph.wires() if scene.cards[w.source[0]] is not scene.cards[w.target[0]]
        }

    def teardown(self):
        self.document.undo_stack.setIndex(0)
        assert file_of(self.document.graph) == self.first


class Drawing(Editing):
    @invariant()
    def what_was_patched_equals_what_is_built_anew(self):
        fresh = Document(self.document.graph.copy())
        fresh.set_schema(self.document.schema)
        assert looks(self.canvas.scene) == looks(Scene(fresh))
        patched = pixels(self.canvas)
        self.canvas.scene.stale.emit(None)
        # Where a patch's edge cuts a curve, the smoothing differs a little.
        assert (abs(patched - pixels(self.canvas)) > 64).sum() == 0


def run(start, examples):
    limits = {
        "max_examples": examples,
        "stateful_step_count": 25,
        "phases": [Phase.generate],
        "suppress_health_check": list(HealthCheck),
    }
    run_state_machine_as_test(start, settings=settings(deadline=None, derandomize=True, database=None, **limits))


def test_the_canvas_always_matches_the_graph_and_undo_returns_the_first_file(editor, tmp_path):
    document, path = editor.document, tmp_path / "net.gradwire"
    editor.window.resize(900, 420)

    def load(graph):
        document.load(graph)
        document.set_schema(POINTS)

    def save():
        path.write_bytes(format_graph(document.graph, tmp_path, explicit=True))
        return path

    def start():
        load(chain())
        return Drawing(editor.canvas, save, lambda path: load(read_graph(path)))

    run(start, 10)


def test_the_same_holds_while_the_net_trains(window, qtbot, tmp_path):
    path = tmp_path / "net.gradwire"
    window.files.may_close = lambda: True

    def train():
        window.commands["Train or pause"].trigger()

    def save():
        assert window.files.save_to(path)
        return path

    def load(path):
        assert window.files.open(path)
        train()

    def start():
        graph = chain()
        graph.training = {"epochs": 1_000_000}
        window.files.adopt(graph, None, "Random")
        settle(qtbot, window)
        train()
        qtbot.waitUntil(lambda: window.link.status.step > 0, timeout=PATIENCE_MS)
        return Editing(window.canvas, save, load)

    run(start, 3)
    qtbot.waitUntil(lambda: window.link.status.revision == window.link.revision, timeout=PATIENCE_MS)
