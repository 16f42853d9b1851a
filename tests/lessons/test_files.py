from itertools import combinations
from pathlib import Path

import pytest

from engine.data.builtin import BUILTIN
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.ir.schema import Schema
from engine.paths import GRAPHS, ROOT
from gui.canvas.scene import Scene
from gui.document.document import Document
from gui.lessons.catalog import lessons
from gui.theme import THUMBNAIL

each_lesson = pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)


def test_every_graph_is_a_lesson_with_its_own_place_and_title():
    assert {lesson.name for lesson in lessons()} == {path.stem for path in GRAPHS.glob("*.gradwire")}
    assert len({each.order for each in lessons()}) == len({each.title for each in lessons()}) == len(lessons())


@each_lesson
def test_a_lesson_is_complete(lesson):
    graph = lesson.read()
    assert not Structure(graph).problems
    assert graph["note"].settings["text"].count("**Try**") == 2
    assert lesson.select is None or graph.named(lesson.select)
    assert lesson.picture.is_file()
    assert f"`{lesson.name}`" in (ROOT / "docs" / "lessons.md").read_text(encoding="utf-8")
    source = graph.input().settings["source"]
    assert lesson.needs or source in BUILTIN or Path(source).is_file()


@each_lesson
def test_no_card_covers_another_or_its_thumbnail(qapp, lesson):
    document = Document(lesson.read())
    scene = Scene(document)
    rects = {}
    for card in scene.cards.values():
        pictured = card.group is None and document.graph[card.keys[0]].type not in ("note", "parameter")
        rects[card.keys[0]] = card.rect.adjusted(0, 0, 0, THUMBNAIL * pictured)
    assert [(one, other) for one, other in combinations(rects, 2) if rects[one].intersects(rects[other])] == []


@pytest.mark.parametrize(
    ("name", "side", "parameters"),
    [
        ("alexnet", 256, 60_965_224),
        ("zfnet", 224, 62_357_608),
        ("googlenet", 224, 6_998_552),
        ("vgg16", 224, 138_357_544),
        ("resnet18", 224, 11_689_512),
    ],
)
def test_a_full_size_network_has_its_known_count(name, side, parameters):
    graph = next(lesson for lesson in lessons() if lesson.name == name).read()
    analysis = Analysis(graph, Schema((3, side, side), (1000,), classes=tuple(map(str, range(1000)))))
    assert graph.input().settings["size"] == side
    assert not analysis.problems
    assert analysis.total_parameters == parameters
