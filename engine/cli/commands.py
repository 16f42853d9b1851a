"""Parses the command line, and turns a command's result or fault into output and an exit status."""

import argparse
import importlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from engine import __version__
from engine.errors import UserError

Commands = Mapping[str, tuple[str, str]]
"""By name: the module and the purpose."""

COMMANDS: Commands = {
    "suggest": ("engine.cli.suggest", "Write a graph that suits a table or a folder of images"),
    "check": ("engine.cli.check", "Show a graph's shapes, parameter count and problems"),
    "train": ("engine.cli.train", "Train a graph afresh, or go on training a model"),
    "predict": ("engine.cli.predict", "Predict for each row or image, as CSV"),
    "evaluate": ("engine.cli.evaluate", "Score a model on labelled data"),
    "download": ("engine.cli.download", "Fetch a public data set into the cache"),
    "sweep": ("engine.cli.sweep", "Compare settings or graphs by cross-validation"),
    "export": ("engine.cli.export", "Write a model as ONNX, or as a PyTorch or NumPy script"),
    "import": ("engine.cli.import_", "Make a model from an ONNX file"),
    "trace": ("engine.cli.trace", "Show every value and gradient of one training step"),
}
"""Each command's module is imported only when it is asked for."""


def is_command(arguments: list[str], commands: Commands) -> bool:
    """Anything but nothing or one file is for the parser, which explains a mistyped command."""
    if len(arguments) != 1:
        return bool(arguments)
    word = arguments[0]
    return word in commands or word.startswith("-") or not (Path(word).suffix or os.path.exists(word))  # noqa: PTH110


def _assignment(text: str) -> tuple[str, str, str]:
    name, equals, value = text.partition("=")
    owner, _, setting = name.partition(".")
    if not (equals and owner and setting):
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NODE.SETTING=VALUE')
    return owner, setting, value


def _parser(chosen: str, commands: Commands) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gradwire",
        usage="gradwire [FILE]\n       gradwire COMMAND …",
        description="Wire a neural network, train it and watch it learn. With no command, opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"gradwire {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="gradwire", required=True)
    for name, (module_name, purpose) in commands.items():
        subparser = subparsers.add_parser(name, help=purpose, description=f"{purpose}.")
        if name == chosen:
            module = importlib.import_module(module_name)
            module.arguments(subparser)
            subparser.add_argument(
                "--set",
                action="append",
                default=[],
                type=_assignment,
                metavar="NODE.SETTING=VALUE",
                help="change a node's setting, or training.SETTING, for this command; the value is JSON, else text",
            )
            subparser.add_argument("--json", action="store_true", help="print one JSON object")
            subparser.set_defaults(run=module.run)
    return parser


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
    if isinstance(error, MemoryError):
        return "There is not enough memory: use a smaller batch, network or data set."
    return str(error)


def main(arguments: list[str], commands: Commands = COMMANDS) -> int:
    options = _parser(arguments[0], commands).parse_args(arguments)
    import numpy as np

    from engine.cli.output import Result, show

    try:
        try:
            with np.errstate(all="ignore"):  # An overflow is reported in words, as a run that diverged.
                result = options.run(options)
        except (UserError, OSError, MemoryError) as error:
            result = Result({"error": _sentence(error)}, failure=_sentence(error))
        show(result, as_json=options.json)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would flush again at exit.
        if isinstance(error, BrokenPipeError):  # Such as `| head`.
            return 0
        print(f"Cannot write the output: {error.strerror}.", file=sys.stderr)
        return 1
    return 1 if result.failure else 0
