from PySide6.QtTest import QTest

from tests.support.nets import affine, chain
from tests.support.panels import LEFT, load


def test_the_summary_counts_each_node_and_selects_it(qtbot, app):
    nodes = {"conv": ("conv", {"filters": 4, "size": 3}), "scores": affine(), "loss": "softmax_loss"}
    load(qtbot, app, chain(nodes, data={"source": "digits"}, batch_size=10))
    app.document.put(app.document.graph.new_node("relu", name="loose"))
    table = app.docks.show("summary")
    qtbot.waitUntil(lambda: table.model().rowCount() == 6)
    cells = [[table.model().index(row, place).data() for place in range(7)] for row in range(6)]
    # 4 filters of 3×3 at 6×6 places, then 144 values to 10 classes, at 4 bytes a number.
    assert cells[2] == ["conv", "Conv", "4×6×6", "40", "1,296", "160 bytes", "5.76 kB"]
    assert cells[3] == ["scores", "Affine", "10", "1,450", "1,440", "5.8 kB", "400 bytes"]
    assert cells[0][:5] == ["Total", "", "", "1,490", "2,736"]
    assert cells[5][:3] == ["loose", "ReLU", ""]
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(2, 0)).center())
    assert app.document.selection == ("conv",)
    app.document.select(["scores"])
    assert [index.row() for index in table.selectionModel().selectedRows()] == [3]
