import re
import runpy

import numpy as np
import pytest

from engine.ir.formula import FORMULAS
from engine.nodes.catalog import NODE_TYPES
from tests.support.differences import check_slopes
from tests.support.exports import assert_near, check_script, exported, onnx_runtime
from tests.support.nets import affine, chain, dataset_of, start


def test_the_node_reference_is_current(pytestconfig):
    script = runpy.run_path(pytestconfig.rootpath / "scripts" / "node_reference.py")
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run python scripts/node_reference.py"


@pytest.fixture
def example(pytestconfig, monkeypatch):
    guide, defined = (pytestconfig.rootpath / "docs" / "adding-a-node.md").read_text("utf-8"), {}
    known = set(FORMULAS)
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], defined)
    monkeypatch.setitem(NODE_TYPES, "elu", defined["Elu"])
    yield
    for name in FORMULAS.keys() - known:
        del FORMULAS[name]


def test_the_guides_example_is_a_working_node(example):
    x = np.random.default_rng(0).normal(size=(5, 4))
    run = start(chain({"bend": ("elu", {"alpha": 0.5})}, precision="float64"), dataset_of(x))
    np.testing.assert_allclose(run.network.predict(x), np.where(x > 0, x, 0.5 * np.expm1(x)))
    assert check_slopes(run) == {"data.x": True}


def test_the_guides_example_exports_with_no_further_work(example, tmp_path):
    x = np.random.default_rng(0).normal(size=(5, 4))
    run = start(chain({"layer": affine(3), "bend": "elu"}), dataset_of(x))
    check_script(run, run.dataset.train, "numpy", tmp_path)
    check_script(run, run.dataset.train, "pytorch", tmp_path)
    assert_near(onnx_runtime(exported(run, "onnx", tmp_path), x), run.network.predict(x))
