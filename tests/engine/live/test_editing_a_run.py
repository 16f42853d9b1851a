import numpy as np
import pytest

from engine.graph.file import read_graph
from engine.live import messages as m
from engine.live.session import Session
from engine.paths import GRAPHS
from engine.training.run import Run
from tests.support.nets import affine, assert_same_bits, chain, trained, weights_of


class Trainer:
    """A session with no process around it."""

    def __init__(self, graph=None):
        self.events = []
        self.session = Session(self.events.append)
        self.graph = graph or read_graph(GRAPHS / "spiral.gradwire")
        self.tell(m.Open(self.graph.copy()))

    def tell(self, *commands):
        self.session.obey(list(commands))
        self.session.work()
        assert not [event.traceback for event in self.events if isinstance(event, m.Fault)]

    def edit(self, key=None, **settings):
        if key:
            self.graph.put(self.graph[key].with_settings(**settings))
        self.tell(m.Edit(self.graph.copy()))

    def epochs(self, count):
        for _ in range(count):
            self.tell(m.Control("epoch"))
            while self.session.work() is not None:
                pass

    @property
    def status(self):
        return next(event for event in reversed(self.events) if isinstance(event, m.Status))

    @property
    def weights(self):
        return {name: a for name, a in self.session.workshop.state().arrays.items() if name.startswith("value/")}


@pytest.fixture
def trainer():
    trainer = Trainer()
    trainer.epochs(3)
    return trainer


def test_stepping_and_idle_edits_give_the_same_bits_as_the_command(trainer):
    trainer.edit()
    trainer.tell(m.Control("batch"))
    trainer.edit()
    trainer.epochs(2)
    trainer.graph.training = {**trainer.graph.training, "epochs": 5}
    straight = trained(trainer.graph, backend="auto").state().arrays
    assert_same_bits(trainer.weights, {name: straight[name] for name in trainer.weights})


def test_a_widened_layer_keeps_its_old_units_and_the_edit_is_marked(trainer):
    before = trainer.weights
    trainer.edit("first", units=24)
    np.testing.assert_array_equal(trainer.weights["value/weight/first"][:16], before["value/weight/first"])
    np.testing.assert_array_equal(trainer.weights["value/weight/second"][:, :16], before["value/weight/second"])
    assert trainer.status.epoch == 3
    assert trainer.session.workshop.state().progress.history.marks == [(3, "first: units 24")]


def test_narrowing_a_layer_and_undoing_it_loses_nothing(trainer):
    before = trainer.weights
    trainer.edit("first", units=2)
    trainer.edit("first", units=16)
    assert_same_bits(before, trainer.weights)


def test_training_waits_while_the_graph_is_invalid_and_then_carries_on(trainer):
    trainer.tell(m.Pace(1), m.Control("train"))
    trainer.edit("scores", units=5)
    step = trainer.status.step
    assert trainer.status.training and "2 classes" in trainer.status.waiting
    assert trainer.session.work() is None
    trainer.tell(m.Pace(None))
    trainer.edit("scores", units="auto")
    assert trainer.status.waiting is None and trainer.status.step > step >= 33


def test_a_deleted_layer_comes_back_with_its_weights(trainer):
    before, whole = trainer.weights["value/weight/second"], trainer.graph.copy()
    trainer.graph.remove("second")
    trainer.graph.connect(trainer.graph.new_wire(("bend", "out"), ("bend_again", "x")))
    trainer.edit()
    trainer.epochs(2)
    trainer.tell(m.Edit(whole))
    np.testing.assert_array_equal(trainer.weights["value/weight/second"], before)


def test_another_split_is_a_new_run_and_changing_it_back_restores_the_old(trainer):
    before, number = trainer.weights, trainer.status.run
    trainer.edit("data", split_seed=4)
    assert not trainer.status.trained and trainer.status.run != number
    trainer.edit("data", split_seed=None)
    assert (trainer.status.run, trainer.status.epoch) == (number, 3)
    assert_same_bits(before, trainer.weights)


def test_missing_data_is_a_problem_on_the_input_and_costs_no_weights(trainer, tmp_path):
    before = trainer.weights
    trainer.edit("data", source=str(tmp_path / "gone.csv"))
    assert [problem.key for problem in trainer.status.problems] == ["data"]
    trainer.edit("data", source="spiral")
    assert_same_bits(before, trainer.weights)


def test_typed_weights_replace_trained_ones(trainer):
    trainer.edit("scores", bias=[1, 2])
    assert trainer.weights["value/bias/scores"].tolist() == [1, 2]


def test_a_finished_run_can_train_another_round(trainer):
    trainer.graph.training = {"epochs": 3}
    trainer.edit()
    assert trainer.status.outcome
    trainer.tell(m.Control("train"))
    while trainer.session.work() is not None:
        pass
    assert (trainer.status.epoch, trainer.status.training) == (6, False)


def test_the_score_after_an_edit_is_of_the_edited_network(trainer):
    trainer.epochs(40)
    before = trainer.status.scores
    trainer.edit("second", units=1)
    run = trainer.session.workshop.run
    rows = run.dataset.validation
    guesses = run.network.compute((("scores", "out"),), run.data, rows)[0].argmax(axis=1)
    assert trainer.status.scores != before
    assert trainer.status.scores.endswith(f"validation {np.mean(guesses == run.dataset.y[rows]):.1%}")


def test_the_normal_equations_fit_again_when_the_split_changes(trainer):
    trainer.graph = read_graph(GRAPHS / "polynomial.gradwire")
    trainer.tell(m.Open(trainer.graph.copy()))
    trainer.edit("powers", degree=1)
    trainer.epochs(1)
    trainer.edit("data", validation=0)
    run = trainer.session.workshop.run
    slope, _ = np.polyfit(run.dataset.x[:, 0], run.dataset.y[:, 0], 1)
    assert weights_of(run)["line", "weight"].item() == pytest.approx(slope, rel=1e-4)


def diverged(nodes, **training):
    trainer = Trainer(chain(nodes, data={"source": "curve"}, optimizer="sgd", **training))
    trainer.epochs(30)
    assert trainer.status.diverged
    return trainer


def test_divergence_outlasts_edits_that_leave_the_weights_blown_up():
    trainer = diverged({"a": affine(3), "b": affine(), "loss": "squared_loss"}, learning_rate=5)
    trainer.edit("a", units=4)
    trainer.graph.training = {**trainer.graph.training, "learning_rate": 0.01}
    trainer.edit()
    assert trainer.status.diverged and "weights blown up" in trainer.status.outcome
    trainer.tell(m.Control("reset"))
    assert not trainer.status.diverged


def test_an_edit_that_cures_a_divergence_clears_it():
    trainer = diverged({"a": affine(), "loss": "squared_loss"}, learning_rate=5)
    trainer.edit("a", weight=[[0.5]])
    assert trainer.status.diverged, "the bias is still blown up"
    trainer.edit("a", bias=[0.0])
    assert not trainer.status.diverged


def test_painting_and_erasing_are_marked(trainer):
    data = trainer.graph.input().key
    for points in (1, 2, 3):
        trainer.edit(data, painted=[[0.5, 0.5, trainer.session.workshop.dataset.schema.classes[0]]] * points)
        trainer.tell(m.Control("batch"))
    trainer.epochs(1)
    trainer.edit(data, erased=[3])
    assert trainer.session.workshop.state().progress.history.marks == [(3, "points painted"), (4, "points erased")]


def test_a_device_with_no_room_for_the_run_is_refused_and_nothing_is_lost(trainer, monkeypatch):
    before = trainer.weights

    def start(analysis, dataset, device, state):
        if device.name == "numpy":
            raise MemoryError
        return Run(analysis, dataset, device, state)

    monkeypatch.setattr("engine.training.placing.Run", start)
    trainer.tell(m.UseDevice("numpy"))
    chosen = next(event for event in trainer.events if isinstance(event, m.DeviceChosen))
    assert (chosen.name, trainer.status.device) == ("auto", "cpu") and "not enough memory" in chosen.refusal
    assert_same_bits(before, trainer.weights)
