import shutil
from pathlib import Path

import pytest

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the version 1 projects, as the working directory, with the user's state folder beside it."""
    monkeypatch.chdir(shutil.copytree(VERSION_1, tmp_path / "project"))
    monkeypatch.setattr("engine.training.set_aside.user_state_path", lambda *_, **__: tmp_path / "state")
    return Path.cwd()
