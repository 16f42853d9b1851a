import shutil

import pytest

from engine.paths import GRAPHS


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spiral(tmp_path):
    return shutil.copy(GRAPHS / "spiral.gradwire", tmp_path)
