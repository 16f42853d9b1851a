"""A sweep kept in a graph file."""

import json
from pathlib import Path

import pytest

from engine.errors import UserError
from engine.graph.file import format_graph, parse_graph
from engine.sweep.record import UNFINISHED, Record, record_of, to_entry
from engine.sweep.request import with_settings
from engine.sweep.table import Row
from tests.support.sweeps import polynomial, request_of, swept


@pytest.fixture
def record():
    """A hold-out has no standard error, and JSON no NaN."""
    asked = polynomial({"source": "curve", "samples": 40}), "poly.degree=1,2,0"
    return Record(request_of(*asked), swept(*asked, folds="holdout"))


def reopened(record, **changes):
    graph = record.request.first.copy()
    graph.extra = {"sweep": to_entry(record) | changes}
    text = format_graph(graph, Path(), explicit=True)
    json.loads(text, parse_constant=pytest.fail)
    return parse_graph(text, Path())


def test_it_comes_back_whole_and_knows_its_graph(record):
    again = record_of(graph := reopened(record))
    assert again.table.columns() == record.table.columns()
    assert again.table.rows[1].candidate.graph["poly"].settings["degree"] == 2
    assert again.is_about(graph) and not again.is_about(with_settings(graph, "training", l2=0.1))


def test_one_saved_while_running_keeps_its_finished_rows(record):
    record.table.rows[0] = Row(record.table.rows[0].candidate)
    table = record_of(reopened(record)).table
    assert [row.status for row in table.candidates] == ["cancelled", "done", "failed"] and table.ending == UNFINISHED


@pytest.mark.parametrize(
    "damage", [{"rows": []}, {"axes": []}, {"graphs": {}}, {"graphs": {"a": 1}}, {"applied": {"a": 9}}, {"folds": "x"}]
)
def test_a_damaged_one_is_told_of_in_a_sentence(record, damage):
    with pytest.raises(UserError, match="is damaged"):
        record_of(reopened(record, **damage))


def test_numbers_that_could_not_be_drawn_count_as_damage(record):
    rows, axes = (to_entry(record)[name] for name in ("rows", "axes"))
    rows[0]["train"]["loss_se"], axes[0]["values"][0] = -1, 10**400
    for damage in {"rows": rows}, {"axes": axes}:
        with pytest.raises(UserError, match="is damaged"):
            record_of(reopened(record, **damage))
