import json
from pathlib import Path

import pytest
from hypothesis import given, strategies

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.file import format_graph, from_json, parse_graph, read_graph
from engine.graph.meaning import difference
from engine.ir.schema import Schema
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.source import DataSettings
from tests.support.nets import chain
from tests.support.random_nets import nets, seeded

HERE = Path("/project")
HALF_BUILT = """{
  "format": "gradwire",
  "version": 1,
  "nodes": [
    {"id": "data", "type": "input", "settings": {"source": "../tables/é.csv"}, "position": [0, -2.5]},
    {"id": "b", "key": "once a", "type": "affine", "settings": {"units": -3, "colour": "red"}},
    {"id": "future", "type": "attention", "settings": {"heads": [4]}, "pinned": true},
    {"id": "join", "type": "concat", "bypassed": true},
    {"id": "loss", "type": "softmax_loss"}
  ],
  "wires": [
    ["b", "join"],
    ["data.x", "join"],
    ["b", "join"],
    ["join", "future.query"],
    ["future", "loss.prediction"]
  ],
  "groups": [
    {"name": "block", "nodes": ["b", "join"], "collapsed": true}
  ],
  "training": {"optimizer": "lion"},
  "author": "someone"
}
"""


def test_a_half_built_graph_with_unknown_parts_saves_back_whole():
    assert format_graph(parse_graph(HALF_BUILT, HERE).copy(), HERE).decode() == HALF_BUILT


@seeded(30)
@given(nets())
def test_a_graph_means_the_same_with_its_defaults_written_out(net):
    text = format_graph(net.graph(), HERE, explicit=True)
    again = parse_graph(text, HERE)
    assert difference(net.graph(), again) is None
    assert format_graph(again, HERE, explicit=True) == text


def test_paths_follow_the_file_and_built_in_names_do_not():
    graph = parse_graph(HALF_BUILT, HERE / "nets")
    assert Path(graph["data"].settings["source"]) == HERE.absolute() / "tables" / "é.csv"
    assert '"tables/é.csv"' in format_graph(graph, HERE).decode()
    assert '"moons"' in format_graph(chain({}, data={"source": "moons"}), HERE).decode()
    assert '"./moons"' in format_graph(chain({}, data={"source": str(HERE / "moons")}), HERE).decode()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_opens(tmp_path, encoding):
    (tmp_path / "net.gradwire").write_text(HALF_BUILT, encoding, newline="\r\n")
    assert format_graph(read_graph(tmp_path / "net.gradwire"), tmp_path).decode() == HALF_BUILT


def spoiled(old, new):
    assert old in HALF_BUILT
    return HALF_BUILT.replace(old, new, 1).encode()


BAD_FILES = {
    "not valid JSON at line 1": b"",
    "not valid JSON at line 3": spoiled('"gradwire",', '"gradwire"'),
    "not UTF-8": HALF_BUILT.encode("latin-1"),
    "not a Gradwire graph": b"[1]",
    "nested more than": b"[" * 100_000,
    "newer Gradwire": spoiled('"version": 1', '"version": 2'),
    "cannot both be named": spoiled('"id": "b"', '"id": "data"'),
    "holds a dot": spoiled('"id": "b"', '"id": "b.c"'),
    "same key": spoiled("once a", "data"),
    '"type" of "loss" must be text': spoiled('"softmax_loss"', "3"),
    '"position" of "data"': spoiled("-2.5", "NaN"),
    'names "c", but there is no such node': spoiled('["b", "join"]', '["c", "join"]'),
    "wire 1 is not a pair": spoiled('["b", "join"]', '["b"]'),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_in_a_sentence(tmp_path, message):
    (tmp_path / "net.gradwire").write_bytes(BAD_FILES[message])
    with pytest.raises(UserError, match=f"Cannot open net.gradwire: .*{message}"):
        read_graph(tmp_path / "net.gradwire")


def test_an_empty_key_means_the_id():
    assert "b" in parse_graph(spoiled("once a", ""), HERE)


ODD = [None, True, -1, 0, 3, 1.5, 1e300, 10**30, float("nan"), "", "auto", "same", [], [0], [2, 2], [[1], "a"], {}]


@pytest.mark.parametrize("kind", NODE_TYPES)
def test_no_value_of_any_setting_breaks_the_analysis_or_is_lost(kind):
    names = [field.alias or name for name, field in NODE_TYPES[kind].model_fields.items()]
    schemas = Schema((2, 4, 4), (2,), classes=("a", "b"), rows=9), Schema((2,), (2,), classes=("a", "b"), rows=9)
    for settings in ({name: value} for name in names for value in ODD):
        graph = chain({}, data=settings) if kind == "input" else chain({"node": (kind, settings)})
        for schema in schemas[: 1 if kind == "input" else 2]:
            assert all(problem.message.endswith((".", "?")) for problem in Analysis(graph, schema).problems)
        assert json.dumps(settings)[1:-1] in format_graph(graph, Path(), explicit=True).decode()


@seeded(150)
@given(strategies.data())
def test_any_spoiled_entry_either_opens_or_is_refused(data):
    written = holder = json.loads(HALF_BUILT)
    while True:
        name = data.draw(strategies.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[name], dict | list) or data.draw(strategies.integers(0, 3)) == 3:
            break
        holder = holder[name]
    holder[name] = data.draw(strategies.sampled_from(ODD))
    try:
        graph = from_json(written, HERE)
    except UserError as error:
        assert str(error).endswith(".")
    else:
        Analysis(graph, Schema((2,)))
        assert format_graph(parse_graph(format_graph(graph, HERE), HERE), HERE) == format_graph(graph, HERE)


def test_a_bad_item_in_a_list_is_named():
    with pytest.raises(UserError, match='"erased" cannot hold 7'):
        DataSettings.parse({"erased": [[1.0, 2.0], 7]})
