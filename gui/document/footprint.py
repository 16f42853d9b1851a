"""How much room each node takes on the canvas, and where those without a position go."""

from dataclasses import replace
from functools import lru_cache

from PySide6.QtGui import QTextCharFormat, QTextDocument, QTextFormat

from engine.graph import layout
from engine.graph.document import Graph, Node
from engine.graph.layout import Size
from gui import theme

MOST_NOTE_CHARACTERS = 20_000
_PICTURE = "\N{OBJECT REPLACEMENT CHARACTER}"


@lru_cache(maxsize=256)
def note_page(text: str) -> QTextDocument:
    page = QTextDocument()
    page.setDefaultFont(theme.font(13))
    page.setDocumentMargin(theme.PADDING + 3)
    page.setIndentWidth(18)
    features = QTextDocument.MarkdownFeature
    shown = text[:MOST_NOTE_CHARACTERS].strip() or "*Double-click to write a note.*"
    page.setMarkdown(shown, features.MarkdownDialectGitHub | features.MarkdownNoHTML)
    # A note reads no file and no address: each picture gives way to its description before Qt lays it out.
    found = page.find(_PICTURE)
    while not found.isNull():
        found.insertText(found.charFormat().stringProperty(QTextFormat.Property.ImageAltText), QTextCharFormat())
        found = page.find(_PICTURE, found)
    page.setTextWidth(note_width(text))
    return page


def note_width(text: str) -> int:
    return theme.NOTE_WIDTH * (1 if len(text) < 240 else 2)


def note_text(node: Node) -> str:
    return str(node.settings.get("text", ""))


def port_rows(node: Node) -> int:
    return max(1, len(node.inputs), len(node.outputs))


def card_size(node: Node) -> Size:
    """Without a thumbnail."""
    if node.type == "note":
        size = note_page(note_text(node)).size()
        return size.width(), size.height()
    settings = len(node.definition.headline) if node.definition else 0
    return theme.CARD_WIDTH, theme.HEADER + theme.ROW * (port_rows(node) + settings) + theme.RADIUS


def footprint(node: Node | None) -> Size:
    """With room for a thumbnail. None stands for a collapsed group."""
    if node is None:
        return theme.CARD_WIDTH, theme.HEADER + 2 * theme.ROW + theme.RADIUS
    width, height = card_size(node)
    return width, height + (theme.THUMBNAIL if node.type != "note" else 0)


def place_missing(graph: Graph) -> None:
    for key, position in layout.complete(graph, footprint).items():
        graph.put(replace(graph[key], position=position))
