"""Gradwire: `gradwire COMMAND …` runs a command, and anything else opens the window."""

import atexit
import gc
import os
import sys


def main() -> int:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # No path with an accent could be opened, and Python chooses the encoding only as it starts.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    from engine.cli import commands

    arguments = sys.argv[1:]
    known = {**commands.COMMANDS, "render": ("gui.render", "Draw the graph and a model's plots as SVG or PNG")}
    if commands.is_command(arguments, known):
        # Collecting garbage as the libraries load, and again at exit, takes a sixth of a short command.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
        return commands.main(arguments, known)
    from gui.start import start

    return start(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
