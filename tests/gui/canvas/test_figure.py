from dataclasses import replace
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QImage

from engine.errors import UserError
from gui.canvas.figure import GraphFigure, save_figure
from gui.theme import LIGHT
from tests.support.canvas import POINTS, chain, graph_of

pytestmark = pytest.mark.usefixtures("qapp")


def test_an_svg_holds_the_names_and_shapes_as_text(tmp_path):
    graph = chain(**{"<b>&x": "relu"})
    save_figure(path := tmp_path / "net.svg", graph, POINTS)
    texts = {element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}
    assert {"Input", "Softmax loss", "bend", "8", "<b>&x"} <= texts
    assert all(node.position is None for node in graph.nodes())


def test_a_png_is_sharp_light_and_whole(tmp_path):
    figure = GraphFigure(chain(), POINTS)
    save_figure(path := tmp_path / "net.PNG", chain(), POINTS)
    image = QImage(str(path))
    assert image.width() == pytest.approx(2 * figure.size.width(), abs=1)
    assert LIGHT.category("Losses").rgb() in {image.pixel(x, 50) for x in range(image.width())}
    edges = [(x, y) for x in range(image.width()) for y in (0, image.height() - 1)]
    assert {image.pixel(x, y) for x, y in edges} == {0xFFFFFFFF}


@pytest.mark.parametrize("positions", [[], [[0, 0], [1e8, 1e6]]])
def test_an_empty_or_vast_graph_still_gives_a_picture(tmp_path, positions):
    graph = graph_of({})
    for place in positions:
        graph.put(replace(graph.new_node("relu"), position=tuple(place)))
    save_figure(path := tmp_path / "net.png", graph)
    assert path.read_bytes().startswith(b"\x89PNG")


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"ends in \.svg or \.png"):
        save_figure(tmp_path / "net.pdf", chain())
    assert not list(tmp_path.iterdir())
