"""Gradwire: `gradwire COMMAND …` runs a command, and anything else opens the window."""

import atexit
import gc
import sys


def main() -> int:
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
