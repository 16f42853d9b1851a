"""What a run keeps when its graph changes."""

from dataclasses import replace

import numpy as np
import pytest

from engine.graph.structure import Structure
from engine.training.setup import load_data, resumable
from tests.support.nets import affine, assert_same_bits, chain, start, trained, weights_of

NODES = {"first": affine(6), "bend": "tanh", "second": affine(5), "scores": affine(), "loss": "softmax_loss"}


@pytest.fixture(scope="module")
def run():
    return trained(chain(NODES, epochs=2))


def edited(run, nodes, **training):
    return start(chain(nodes, **{"epochs": 4} | training), state=run.state().edited("an edit", run.elapsed))


def test_a_rename_or_a_new_activation_keeps_every_weight_and_memory(run):
    graph = chain(NODES | {"bend": "relu"})
    graph.put(replace(graph["first"], id="renamed"))
    assert_same_bits(start(graph, state=run.state()).state().arrays, run.state().arrays)


def test_a_wider_layer_keeps_its_units_and_draws_the_new_ones(run):
    before, after = weights_of(run), weights_of(edited(run, NODES | {"first": affine(9)}))
    assert (after["first", "weight"][:6] == before["first", "weight"]).all() and after["first", "weight"][6:].all()
    assert (after["second", "weight"][:, :6] == before["second", "weight"]).all()
    assert (after["scores", "weight"] == before["scores", "weight"]).all()


@pytest.mark.parametrize(
    "steps",
    [
        [NODES | {"first": affine(2)}],
        [NODES | {"first": affine(4)}, NODES | {"first": affine(1)}, NODES | {"first": affine(8)}],
        [{id: node for id, node in NODES.items() if id != "second"}],
        [NODES | {"first": affine(6, use_bias=False)}],
        [NODES | {"first": affine(6, init="zeros")}],
        [NODES | {"first": affine(6, weight=number)} for number in range(12)],
        [NODES | {"first": "batch_norm"}],
    ],
    ids=["narrower", "several widths", "deleted", "no bias", "another start", "typed in", "another type"],
)
def test_undoing_an_edit_brings_the_trained_weights_back(run, steps):
    later = run
    for nodes in [*steps, NODES]:
        later = edited(later, nodes)
    assert_same_bits(weights_of(later), weights_of(run))


def test_typed_in_weights_replace_only_their_own(run):
    before, after = weights_of(run), weights_of(edited(run, NODES | {"first": affine(6, weight=0.5)}))
    assert_same_bits(after, before | {("first", "weight"): np.full((6, 2), 0.5, np.float32)})


def test_a_setting_that_has_no_part_in_the_start_keeps_the_weights(run):
    assert_same_bits(weights_of(edited(run, NODES | {"first": affine(6, init_scale=3)})), weights_of(run))


def test_adam_taking_over_starts_with_a_step_the_size_of_its_rate():
    run = trained(chain(NODES, epochs=2, optimizer="rmsprop"))
    later = edited(run, NODES, optimizer="adam", learning_rate=0.125)
    later.advance(1)
    moves = weights_of(later)["first", "weight"] - weights_of(run)["first", "weight"]
    np.testing.assert_allclose(abs(moves), 0.125, rtol=1e-3)


def test_the_batch_size_can_change_mid_epoch():
    run = start(chain(NODES, data={"samples": 100, "validation": 0}, batch_size=30))
    run.advance(1)
    later = start(chain(NODES, data={"samples": 100, "validation": 0}, batch_size=20, epochs=2), state=run.state())
    later.advance()
    assert later.progress.step == 1 + 4 + 5


@pytest.mark.parametrize(
    ("data", "goes_on"), [({}, True), ({"split_seed": 1}, False), ({"validation": 0.5}, False), ({"noise": 0.3}, False)]
)
def test_other_data_or_another_split_starts_a_new_run(run, data, goes_on):
    dataset = load_data(Structure(chain(NODES, data=data)), run.state())
    assert (resumable(run.state(), dataset) is not None) == goes_on
