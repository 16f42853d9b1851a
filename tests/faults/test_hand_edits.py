"""Graph files as editors and people leave them."""

import unicodedata
from pathlib import Path

import pytest

from tests.support.commands import gradwire, result

pytestmark = pytest.mark.usefixtures("folder")
GRAPH = Path("parcels.gradwire")


def edit(old, new, encoding="utf-8"):
    GRAPH.write_text(GRAPH.read_text().replace(old, new, 1), encoding, newline="\r\n")


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("", "", "utf-8-sig"),
        ("", "", "utf-16"),
        ('"version": 1', '"version": 1.0', "utf-8"),
        ('"units": 6', '"units": 6, "units": 6', "utf-8"),
        ("parcels.csv", unicodedata.normalize("NFD", ".\\\\données.csv"), "utf-8"),
    ],
)
def test_another_spelling_gives_the_same_graph(old, new, encoding):
    Path("données.csv").write_bytes(Path("parcels.csv").read_bytes())
    edit(old, new, encoding)
    assert result("check", GRAPH)["parameters"] == 7 * 6 + 7


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"units": 6', '"units": 9, "units": 6', '"units" is given twice'),
        ('"units": 6', '"units": 6,', "comma"),
        ('"nodes": [', '"nodes": [ // mine', "line 4, column 14: JSON has no comments"),
    ],
)
def test_a_slip_is_named(old, new, words):
    edit(old, new)
    outcome = gradwire("check", GRAPH)
    assert outcome.status == 1 and words in outcome.err


def test_data_in_place_of_a_graph_is_named_as_such():
    assert "--data" in gradwire("train", "parcels.csv").err
