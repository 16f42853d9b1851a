"""Where the files that ship with the app are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ASSETS = ROOT / "assets"
GRAPHS = ROOT / "graphs"
