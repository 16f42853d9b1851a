import random
from dataclasses import replace
from itertools import combinations, pairwise

import pytest

from engine.graph.document import Graph, Group
from engine.graph.layout import arrange, complete

WIDTH, HEIGHT = 128, 130


def size(node):
    return WIDTH, HEIGHT


def graph_with(count, edges):
    graph = Graph()
    for index in range(count):
        graph.put(graph.new_node("add", name=str(index)))
    for source, target in edges:
        graph.connect(graph.new_wire((str(source), "out"), (str(target), "x")))
    return graph


def overlaps(places):
    return [(a, b) for a, b in combinations(places, 2) if abs(a[0] - b[0]) < WIDTH and abs(a[1] - b[1]) < HEIGHT]


@pytest.mark.parametrize("seed", range(12))
def test_nodes_never_overlap_and_wires_run_rightwards(seed):
    draw = random.Random(seed)
    edges = [sorted(draw.sample(range(30), 2)) for _ in range(draw.randrange(50))]
    graph = graph_with(30, edges)
    places = arrange(graph, size, wrap=False)
    assert len(places) == 30 and not overlaps(places.values())
    assert all(places[str(source)][0] < places[str(target)][0] for source, target in edges)
    graph.groups = tuple(Group("g", tuple(map(str, draw.sample(range(30), 4)))) for _ in range(3))
    places = arrange(graph, size)
    assert len(places) == 30 and not overlaps(places.values())
    assert all(side % 16 == 0 for place in places.values() for side in place)


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_tree_has_no_crossings(seed):
    names = random.Random(seed).sample(range(31), 31)
    edges = [(names[(child - 1) // 2], names[child]) for child in range(1, 31)]
    places = arrange(graph_with(31, edges), size, wrap=False)
    lines = [(places[str(source)], places[str(target)]) for source, target in edges]
    assert not any(a[0] == c[0] and (a[1] - c[1]) * (b[1] - d[1]) < 0 for (a, b), (c, d) in combinations(lines, 2))


def test_a_short_chain_is_one_row_and_a_long_one_wraps_to_the_canvass_shape():
    assert {y for _, y in arrange(graph_with(5, pairwise(range(5))), size).values()} == {0}
    places = arrange(graph_with(200, pairwise(range(200))), size)
    reading_order = sorted(places, key=lambda key: places[key][::-1])
    assert reading_order == [str(index) for index in range(200)]
    assert 1.5 < max(x for x, _ in places.values()) / max(y for _, y in places.values()) < 2.7


def test_a_cycle_is_laid_out_too():
    assert not overlaps(arrange(graph_with(4, [(0, 1), (1, 2), (2, 0), (2, 3), (3, 3)]), size).values())


def test_missing_positions_follow_on_from_the_given_ones_and_keep_clear():
    graph = graph_with(4, pairwise(range(4)))
    graph.put(replace(graph["0"], position=(100, 50)))
    assert complete(graph, size) == {"1": (292, 50), "2": (484, 50), "3": (676, 50)}
    graph.put(replace(graph["3"], position=(300, 60)))
    assert not overlaps([(100, 50), (300, 60), *complete(graph, size).values()])
