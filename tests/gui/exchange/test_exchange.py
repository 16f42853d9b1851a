import numpy as np
from PySide6.QtWidgets import QApplication, QLabel

from engine.graph.file import format_graph
from engine.training.model_file import Model
from tests.support.exports import assert_near, network_of, onnx_runtime
from tests.support.nets import affine, chain
from tests.support.windows import PATIENCE_MS, answer_next, name_next_file, settle


def test_code_follows_edits_and_a_net_goes_out_and_comes_back(qtbot, window, tmp_path):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def pick(title):
        window.commands[title].trigger()

    nodes = {"hidden": affine(5), "bend": "tanh", "scores": affine(), "loss": "softmax_loss"}
    window.files.adopt(chain(nodes))
    pick("Show the code")
    panel = window.docks.show("code")
    until(lambda: "self.hidden = nn.Linear(2, 5)" in panel.text.toPlainText())
    window.document.set_settings(["hidden"], {"units": -1})
    until(lambda: "units" in panel.text.placeholderText() and not panel.text.toPlainText())
    window.document.set_settings(["hidden"], {"units": 7})
    until(lambda: "self.hidden = nn.Linear(2, 7)" in panel.text.toPlainText())
    panel.library.setCurrentText("NumPy")
    until(lambda: "d_hidden = " in panel.text.toPlainText())
    panel.copy.click()
    assert QApplication.clipboard().text() == panel.text.toPlainText()

    pick("Step one epoch")
    settle(qtbot, window)
    name_next_file(tmp_path / "net.py")
    panel.save.click()
    until((tmp_path / "net.py").exists)
    assert np.load(tmp_path / "net_weights.npz")["hidden.weight"].shape == (7, 2)
    name_next_file(tmp_path / "net.onnx")
    pick("ONNX model…")
    until((tmp_path / "net.onnx").exists)

    (tmp_path / "broken.onnx").write_bytes(b"not a model")
    before = format_graph(window.document.graph, tmp_path)
    window.files.open(tmp_path / "broken.onnx")
    until(lambda: any("broken.onnx" in label.text() for label in window.banner.findChildren(QLabel)))
    assert format_graph(window.document.graph, tmp_path) == before

    name_next_file(tmp_path / "net.onnx")
    answer_next("Discard")
    pick("Import ONNX…")
    until(lambda: window.files.title == "net" and window.document.analysis.shape("hidden") == (7,))
    assert all(node.position for node in window.document.graph.nodes())
    window.document.set_settings(["data"], {"source": "spiral"})
    settle(qtbot, window)
    x, state = np.random.default_rng(0).normal(size=(6, 2)), window.link.checkpoint.state
    assert_near(network_of(Model(window.document.graph, state)).predict(x), onnx_runtime(tmp_path / "net.onnx", x))
    pick("Step one epoch")
    until(lambda: window.link.status.epoch == 1)
