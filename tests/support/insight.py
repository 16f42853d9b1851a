"""Putting queries to a run, or to a trainer's session in this process."""

import pickle

import numpy as np

from engine.insight.query import Context
from engine.live import messages as m
from engine.live.session import Session


def ask(run, query):
    """The answer, as it would reach the window."""
    with np.errstate(all="ignore"):
        return pickle.loads(pickle.dumps(query.answer(Context(run.analysis.graph, run.dataset, run, lambda *_: None))))


class Trainer:
    """Does each command to its end. A fault fails the test."""

    def __init__(self, graph):
        self.events = []
        self.session = Session(lambda event: self.events.append(pickle.loads(pickle.dumps(event))))
        self.do(m.Open(graph.copy()))

    @property
    def run(self):
        return self.session.workshop.run

    def do(self, *commands):
        for command in commands:
            self.session.obey([m.Control(command) if isinstance(command, str) else command])
            while self.session.work() is not None:
                pass
        faults = [event.traceback for event in self.events if isinstance(event, m.Fault)]
        assert not faults, faults[0]
        return self

    def ask(self, query):
        self.do(m.Ask(1, query))
        reply = next(event for event in reversed(self.events) if isinstance(event, m.Reply))
        assert reply.error is None, reply.error
        return reply.answer
