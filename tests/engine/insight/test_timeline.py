import numpy as np
import pytest

from engine.graph.file import read_graph
from engine.insight import timeline
from engine.insight.animation import AnimationQuery
from engine.insight.archive import Archive
from engine.insight.boundary import ResponseQuery
from engine.insight.curves import CurvesQuery
from engine.insight.descent import ContoursQuery
from engine.insight.inside import ValuesOverTimeQuery
from engine.insight.results import ErrorsOverTimeQuery
from engine.insight.shelf import Shelf
from engine.live import messages as m
from engine.paths import GRAPHS
from tests.support.insight import Trainer, ask
from tests.support.nets import affine, assert_same_bits, chain, start, trained, weights_of

END = 1 << 62


def net(units=5, data=None, **training):
    nodes = {"a": affine(units), "norm": "batch_norm", "bend": "tanh", "drop": ("dropout", {"rate": 0.1})}
    training = {"epochs": 30, "schedule": "cosine"} | training
    return chain({**nodes, "b": affine(), "loss": "softmax_loss"}, data=data or {"samples": 200}, **training)


def at_step(graph, step):
    run = start(graph, backend="cpu")
    run.advance(step)
    return run


def back(trainer, run, step):
    return trainer.do(m.Rewind("rewind", run, step))


def test_keeping_moments_changes_no_bit():
    assert_same_bits(Trainer(net()).do("train").run.state().arrays, trained(net(), backend="cpu").state().arrays)


@pytest.mark.parametrize("place", [0, 3, 70])
def test_every_view_shows_the_moment_gone_back_to(place):
    trainer = Trainer(net()).do("train")
    step = trainer.ask(timeline.TimelineQuery()).steps[place]
    back(trainer, 1, step)
    then = at_step(net(), step)
    np.testing.assert_array_equal(trainer.ask(ResponseQuery()).values, ask(then, ResponseQuery()).values)
    np.testing.assert_array_equal(trainer.ask(CurvesQuery()).table, then.progress.history.table())
    assert trainer.ask(timeline.TimelineQuery()).place == place
    assert back(trainer, 1, END).run.progress.step == 150
    assert len(trainer.ask(timeline.RunsQuery())) == 1


@pytest.mark.parametrize("step", [0, 7, 100])
@pytest.mark.parametrize("patience", [None, 4])
def test_a_fork_with_no_change_repeats_the_original(step, patience):
    trainer = Trainer(net(patience=patience)).do("train")
    original = trainer.run.state()
    step = min(step, original.progress.step - 1)
    fork = back(trainer, 1, step).do("train").run.state()
    assert_same_bits(fork.arrays, original.arrays)
    np.testing.assert_array_equal(fork.progress.history.table(), original.progress.history.table())
    assert trainer.ask(timeline.RunsQuery())[1].differed.endswith("no change")


def test_a_fork_with_a_change_says_what_differed_and_keeps_the_original():
    trainer = Trainer(net()).do("train")
    original = trainer.run.state()
    back(trainer, 1, 10).do(m.Edit(net(8, learning_rate=0.1)), "train")
    rows = trainer.ask(timeline.RunsQuery())
    assert [row.differed for row in rows] == ["first run", "from run 1 at epoch 2: a: units 8, learning rate 0.1"]
    np.testing.assert_array_equal(trainer.ask(timeline.EarlierCurvesQuery())[1], original.progress.history.table())
    assert_same_bits(back(trainer, 1, END).run.state().arrays, original.arrays)
    assert trainer.ask(timeline.GraphQuery())["a"].settings["units"] == 5


def test_reset_keeps_the_run_and_so_does_a_change_of_data():
    trainer = Trainer(net()).do("train")
    original = trainer.run.state()
    trainer.do("reset", m.Edit(net(seed=1)), "train", m.Edit(net(seed=1, data={"source": "moons"})), "epoch")
    differed = [row.differed for row in trainer.ask(timeline.RunsQuery())]
    assert differed == ["first run", "seed 1", "source moons, samples 500"]
    assert trainer.ask(timeline.EarlierCurvesQuery()) == {}
    assert_same_bits(back(trainer, 1, END).run.state().arrays, original.arrays)
    assert len(trainer.run.dataset.x) == 200


def test_another_scaling_is_a_new_run_beside_the_old_one():
    raw = net(data={"samples": 200, "scale": "none"})
    trainer = Trainer(net()).do("train", m.Edit(raw), "train")
    assert_same_bits(trainer.run.state().arrays, trained(raw, backend="cpu").state().arrays)
    assert list(trainer.ask(timeline.EarlierCurvesQuery())) == [1]


def test_a_model_that_was_opened_survives_a_reset():
    state = trained(net(), backend="cpu").state()
    trainer = Trainer(net()).do(m.Open(net(), state), "reset")
    assert_same_bits(back(trainer, 1, END).run.state().arrays, state.arrays)


def test_moments_are_thinned_to_the_budget_but_each_run_keeps_its_ends():
    trainer = Trainer(net())
    archive = trainer.session.archive = Archive(budget=200_000)
    for _ in range(3):
        trainer.do("reset", "train")
        held = [moment for record in archive.records for moment in record.moments]
        assert len(held) > 6 and sum(moment.memory for moment in held) <= 200_000
    assert [(record.moments[0].step, record.moments[-1].step) for record in archive.records] == [(0, 150)] * 3


def test_a_network_too_large_for_memory_is_kept_on_disk_and_forks_exactly(tmp_path):
    trainer = Trainer(net(400))
    size = trainer.run.store.flat.nbytes
    archive = trainer.session.archive = Archive(4 * size, Shelf(9 * size, tmp_path, rest=0))
    original = trainer.do("train").run.state()
    moments = archive.current.moments
    assert 4 < len(moments) <= 9 and sum(moment.memory for moment in moments) <= 4 * size
    assert not list(tmp_path.iterdir())
    assert_same_bits(
        back(trainer, 1, moments[2].step).run.state().arrays, at_step(net(400), moments[2].step).state().arrays
    )
    assert_same_bits(trainer.do("train").run.state().arrays, original.arrays)


def test_while_the_disk_rests_only_a_runs_ends_are_kept(tmp_path):
    trainer = Trainer(net())
    trainer.session.archive = Archive(4000, Shelf(folder=tmp_path, rest=1e9))
    assert trainer.do("train").ask(timeline.TimelineQuery()).steps == [0, 150]


def test_a_model_that_was_opened_says_that_its_past_was_not_saved():
    trainer = Trainer(net()).do(
        m.Open(net(), trained(net(), backend="cpu").state()), m.Watch("t", timeline.TimelineQuery())
    )
    assert "holds no past" in [event for event in trainer.events if isinstance(event, m.Picture)][-1].excuse


@pytest.mark.parametrize("disk", ["small", "unwritable"])
def test_a_network_too_large_for_the_disk_too_keeps_only_its_curves(disk, tmp_path):
    (tmp_path / "file").touch()
    trainer = Trainer(net())
    trainer.session.archive = Archive(
        4000, Shelf(100, tmp_path) if disk == "small" else Shelf(folder=tmp_path / "file")
    )
    (row,) = trainer.do("train").ask(timeline.RunsQuery())
    assert row.epochs == 30 and not row.restorable
    assert back(trainer, 1, 0).run.progress.step == 150


def test_a_typed_weight_changes_only_itself_and_is_saved():
    trainer = Trainer(net())
    expected = weights_of(trainer.run)
    expected["a", "weight"][1, 1] = 2.5
    assert_same_bits(weights_of(trainer.do(m.SetWeight("set weight", ("a", "weight"), 3, 2.5)).run), expected)
    saved = [event for event in trainer.events if isinstance(event, m.Checkpoint)][-1].state
    assert saved.arrays["value/weight/a"][1, 1] == 2.5


def test_the_path_on_the_contours_is_gradient_descent_by_hand():
    graph = chain(
        {"a": affine(), "loss": "squared_loss"}, data={"source": "curve"}, optimizer="sgd", batch_size="all", epochs=20
    )
    trainer = Trainer(graph)
    data, path = trainer.run.dataset, [np.array([weights_of(trainer.run)["a", "weight"].item(), 0])]
    x, y = np.c_[data.x[data.train], np.ones(len(data.train))], data.y[data.train, 0]
    for _ in range(20):
        path.append(path[-1] - 0.01 * (x @ path[-1] - y) @ x / len(y))
    np.testing.assert_allclose(trainer.do("train").ask(ContoursQuery()).paths["this run"], path, atol=1e-5)
    values = trainer.ask(ValuesOverTimeQuery())  # With no node chosen, and none but the input before the last layer.
    np.testing.assert_allclose([values.x, *values.series.values()], [range(21), path @ x[0]], atol=1e-5)
    (errors,) = trainer.ask(ErrorsOverTimeQuery("training")).series.values()
    np.testing.assert_allclose(errors, np.sqrt(np.mean((path @ x.T - y) ** 2, axis=1)) * data.encoder.y_scale, 1e-4)


def test_a_diverging_path_shows_its_first_overshoots_and_says_that_it_is_cut():
    graph = read_graph(GRAPHS / "housing.gradwire")
    graph.training = {**graph.training, "learning_rate": 0.22}
    contours = Trainer(graph).do("train").ask(ContoursQuery())
    moves = np.diff(contours.paths["this run"][:, 0])
    assert len(moves) > 8
    assert (moves[1:] / moves[:-1] < -1).all()
    assert "diverges" in contours.caption


def test_feature_maps_over_time_are_their_means():
    nodes = {"conv": ("conv", {"filters": 2}), "b": affine(), "loss": "softmax_loss"}
    trainer = Trainer(chain(nodes, data={"source": "mnist_5k", "size": 8}, epochs=1)).do("batch")
    run = trainer.run
    maps = run.network.compute((("conv", "out"),), run.data, run.dataset.train[:1])[0][0]
    series = trainer.ask(ValuesOverTimeQuery("conv")).series
    np.testing.assert_allclose([series[f"channel {c}"][-1] for c in (0, 1)], [m.mean() for m in maps], rtol=1e-5)


def test_the_animation_runs_from_the_start_to_the_present():
    trainer = Trainer(net()).do("train")
    _, frames = trainer.ask(AnimationQuery())
    assert (len(frames), frames[0][0], frames[-1][0]) == (60, 0, 30)
    np.testing.assert_array_equal(frames[0][1].values, ask(at_step(net(), 0), ResponseQuery()).values)
