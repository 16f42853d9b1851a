"""Runs commands in this process, as the shell would see them."""

import contextlib
import io
import json
from dataclasses import dataclass
from pathlib import Path

from engine.cli.commands import main
from engine.graph.file import format_graph


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def gradwire(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
    return Outcome(status, out.getvalue(), err.getvalue())


def result(*arguments):
    outcome = gradwire(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return outcome.json


def saved(graph, path):
    path = Path(path)
    path.write_bytes(format_graph(graph, path.absolute().parent))
    return path
