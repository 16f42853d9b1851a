"""Starts the trainer process and carries pickled messages to and from it. Neither side ever blocks on the other.

This module is light to import, so that the trainer can start while the window is still loading.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from engine.live.channel import Channel, Parcel
from engine.priority import go_to_background

if TYPE_CHECKING:
    from engine.live.messages import Command, Event


def _drain(queue: SimpleQueue[Any], wait: float | None = 0) -> list[Any]:
    items = []
    with contextlib.suppress(Empty):
        items.append(queue.get(timeout=wait))
        while True:
            items.append(queue.get_nowait())
    return items


class TrainerProcess:
    """The window's handle on the trainer."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), name="gradwire-trainer", daemon=True)
        self._process.start()
        theirs.close()
        self._inbox: SimpleQueue[Parcel] = SimpleQueue()
        self._closed = threading.Event()
        self._worked = 0.0
        self._channel = Channel(ours, self._inbox.put, self._closed.set)

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def ended(self) -> bool:
        """It has gone, and all that it said has been received."""
        return self._closed.is_set() and self._inbox.empty()

    def send(self, command: Command) -> None:
        self._channel.send(command, copy=False)

    def receive(self, wait: float = 0) -> list[Event]:
        return [parcel.open() for parcel in _drain(self._inbox, wait)]

    def at_a_standstill(self, *, awaited: bool) -> bool:
        """Whether it is suspended or, though `awaited`, has slept since the last call.

        Slow work keeps a processor or the disk busy, so a long compile, load or step is no standstill.
        """
        import psutil

        try:
            process = psutil.Process(self.pid)
            status, before, self._worked = process.status(), self._worked, sum(process.cpu_times()[:2])
        except psutil.Error:
            return False
        asleep = self._worked == before and status != psutil.STATUS_DISK_SLEEP
        return status == psutil.STATUS_STOPPED or (awaited and asleep)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Any) -> None:
    """The trainer. It ends with the pipe, and so with the window, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    go_to_background()
    from engine.live.messages import Cancel
    from engine.live.session import Session

    commands: SimpleQueue[Command] = SimpleQueue()

    def received(parcel: Parcel) -> None:
        command = parcel.open()
        if isinstance(command, Cancel):
            session.cancelled.add(command.ticket)
        else:
            commands.put(command)

    session = Session(lambda event: channel.send(event, copy=True))
    channel = Channel(connection, received, lambda: os._exit(0))
    while True:
        if arrived := _drain(commands, session.work()):
            session.obey(arrived)
