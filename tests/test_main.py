import os
import subprocess
import sys

from engine.paths import ROOT
from tests.support.commands import saved
from tests.support.sweeps import cubic, polynomial, write_table


def test_paths_with_accents_open_under_an_ascii_locale(tmp_path):
    x, y = cubic()
    saved(polynomial({"source": write_table(tmp_path / "données.csv", x=x, y=y)}), tmp_path / "réseau.gradwire")
    command = [sys.executable, ROOT / "main.py", "train", "réseau.gradwire", "--device", "numpy"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Saved réseau.safetensors" in done.stdout
