import numpy as np
import pytest

from engine.data.erased import point_at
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
    trainer.edit(data, erased=[point_at(trainer.session.workshop.dataset.plotted, 3)])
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


def accuracy(trainer):
    run = trainer.session.workshop.run
    return 1 - run.network.score(run.data, run.dataset.validation)[1]


def two_blobs():
    data = {"source": "blobs", "classes": 2, "samples": 200}
    trainer = Trainer(chain({"scores": affine(), "loss": "logistic_loss"}, data=data, learning_rate=0.1))
    trainer.epochs(20)
    assert accuracy(trainer) == 1
    return trainer


def test_a_single_score_keeps_its_meaning_when_a_third_class_is_painted_and_taken_away():
    trainer = two_blobs()
    data, before = trainer.graph.input().key, trainer.weights
    trainer.edit(data, painted=[[0.0, 0.0, "new"]])
    run = trainer.session.workshop.run
    np.testing.assert_array_equal(run.network.predict(run.dataset.x[:200])[:, :2].argmax(1), run.dataset.y[:200])
    trainer.edit(data, painted=None)
    assert_same_bits(trainer.weights, before)


def test_a_single_score_keeps_its_meaning_under_a_softmax_loss_and_undoing_is_exact():
    trainer = two_blobs()
    logistic = trainer.graph
    softmax = chain({"scores": affine(), "loss": "softmax_loss"}, data=logistic.input().settings, learning_rate=0.1)
    trainer.tell(m.Edit(softmax))
    assert accuracy(trainer) == 1
    trainer.epochs(1)
    before = trainer.weights
    trainer.tell(m.Edit(logistic))
    assert accuracy(trainer) == 1
    trainer.tell(m.Edit(softmax))
    assert_same_bits(trainer.weights, before)


@pytest.fixture
def saved(tmp_path):
    """A trained graph, its state, and its table."""
    (path := tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{row / 8},{row % 5}\n" for row in range(40)))
    trainer = Trainer(chain({"a": affine(), "loss": "squared_loss"}, data={"source": str(path), "target": "y"}))
    trainer.epochs(3)
    return trainer, trainer.session.workshop.state(), path


def predictions(trainer):
    return trainer.session._context().network.predict(np.ones((1, 1), np.float32))


def test_a_saved_model_whose_data_has_grown_predicts_until_it_is_trained_anew(saved):
    trainer, state, path = saved
    before = predictions(trainer)
    path.write_text(path.read_text() + "9,1\n")
    trainer.tell(m.Open(trainer.graph.copy(), state))
    trainer.edit()
    assert (trainer.status.outdated, trainer.status.epoch, trainer.status.scores) == (True, 3, "")
    assert predictions(trainer) == before and trainer.session.workshop.state().fingerprint == state.fingerprint
    trainer.epochs(1)
    assert (trainer.status.outdated, trainer.status.epoch) == (False, 1)


def test_undoing_a_run_on_the_wrong_file_brings_back_the_model_whose_data_is_gone(saved):
    trainer, state, path = saved
    before, data = predictions(trainer), trainer.graph.input().key
    (wrong := path.with_name("wrong.csv")).write_text(path.read_text() + "9,1\n")
    found = path.rename(path.with_name("found.csv"))
    trainer.tell(m.Open(trainer.graph.copy(), state))
    trainer.edit(data, source=str(wrong))
    assert predictions(trainer) == before
    trainer.epochs(1)
    trainer.edit(data, source=str(path))
    assert trainer.status.epoch == 3 and predictions(trainer) == before
    trainer.edit(data, source=str(wrong))
    assert trainer.status.epoch == 1
    trainer.edit(data, source=str(found))
    assert (trainer.status.epoch, trainer.status.waiting) == (3, None)


def test_opening_a_fitted_linear_model_takes_no_step():
    graph = chain({"a": affine(), "loss": "squared_loss"}, data={"source": "curve"}, optimizer="normal_equations")
    trainer = Trainer(graph)
    trainer.tell(m.Open(graph, trained(graph, backend="auto").state()))
    assert (trainer.status.step, bool(trainer.status.outcome)) == (1, True)


def test_restored_weights_are_scored_themselves_though_the_run_could_go_on():
    nodes = {"a": affine(30), "bend": "tanh", "b": affine(), "loss": "softmax_loss"}
    graph = chain(nodes, data={"source": "spiral", "noise": 1}, learning_rate=0.5, patience=50, epochs=100)
    run = (trainer := Trainer(graph)).session.workshop.run
    run.stop_at(10)
    run.advance()
    trainer.tell(m.Open(graph.copy(), run.state()))
    assert run.progress.best_epoch < 10 and not trainer.status.outcome
    assert f"(chose the epoch) {accuracy(trainer):.1%}" in trainer.status.scores
    trainer.edit("data", painted=[[0.0, 0.0, "0"]])
    assert f"(steered the run) {accuracy(trainer):.1%}" in trainer.status.scores


def test_reset_keeps_a_model_whose_data_is_gone(saved):
    trainer, state, path = saved
    before = predictions(trainer)
    path.unlink()
    trainer.tell(m.Open(trainer.graph.copy(), state), m.Control("reset"))
    assert predictions(trainer) == before
    assert any(isinstance(event, m.Notice) and "is kept" in event.text for event in trainer.events)
