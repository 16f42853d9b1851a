"""`gradwire download`"""

import argparse

from engine.cli.output import Result, progress_bar
from engine.data.builtin import BUILTIN
from engine.data.formats.download import download


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=[name for name, entry in BUILTIN.items() if entry.kind == "download"])


def run(options: argparse.Namespace) -> Result:
    with progress_bar() as report:
        folder = download(options.name, report)
    return Result(
        {"folder": str(folder)}, f'{BUILTIN[options.name].title} is in {folder}. Use "{options.name}" as the source.'
    )
