import numpy as np
import pytest

from engine.data.prepare import prepare
from engine.data.read import forget
from engine.data.text import large_text, text_file
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings


@pytest.fixture
def write(tmp_path):
    """Saves text, or rows of cells, and gives the path."""

    def save(content, name="table.csv", encoding="utf-8"):
        if not isinstance(content, str):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        path = tmp_path / name
        path.write_bytes(content.encode(encoding))
        return path

    return save


@pytest.fixture
def large_from(monkeypatch):
    """Sets the size from which a text file is read in blocks, and makes the blocks small."""

    def lower(size):
        monkeypatch.setattr(text_file, "HEAD_BYTES", size)
        monkeypatch.setattr(large_text, "BLOCK_BYTES", 400)
        forget()

    return lower


@pytest.fixture
def load():
    """Prepares a source in float64, with the rest of the keywords as its settings."""

    def prepared(source, use=None, encoder=None, progress=None, **settings):
        written = DataSettings.parse({"source": str(source), **settings})
        return prepare(written, use or TargetUse(), dtype=np.float64, encoder=encoder, progress=progress)

    return prepared


@pytest.fixture
def raw(load):
    """Every row as it was read: no scaling and no split."""
    return lambda source, **settings: load(source, scale="none", validation=0.0, **settings)
