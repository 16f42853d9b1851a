"""Gradwire: `gradwire COMMAND …` runs a command, and anything else opens the window."""

import sys


def main() -> int:
    from engine.cli import commands

    arguments = sys.argv[1:]
    if commands.is_command(arguments):
        return commands.main(arguments)
    from gui.start import start

    return start(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
