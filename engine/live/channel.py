"""One end of the pipe between the window and the trainer, with a thread for each direction."""

import contextlib
import mmap
import pickle
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NamedTuple

PIECE_BYTES = 1 << 18
"""A larger array travels beside its pickle, in pieces, because a copy made in one go would hold up the window."""


class Parcel(NamedTuple):
    content: bytes
    arrays: list[Any]

    def open(self) -> Any:
        return pickle.loads(self.content, buffers=self.arrays)


class Channel:
    def __init__(self, connection: Any, received: Callable[[Parcel], None], closed: Callable[[], None]) -> None:
        self._outbox: SimpleQueue[Parcel | None] = SimpleQueue()
        threading.Thread(target=self._write, args=(connection,), daemon=True).start()
        threading.Thread(target=self._read, args=(connection, received, closed), daemon=True).start()

    def send(self, message: object, *, copy: bool) -> None:
        """Without `copy`, its arrays must not change afterwards."""
        arrays = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if len(raw := buffer.raw()) > PIECE_BYTES:
                arrays.append(memoryview(bytes(raw)) if copy else raw)
            return len(raw) <= PIECE_BYTES

        self._outbox.put(Parcel(pickle.dumps(message, 5, buffer_callback=stays_inside), arrays))

    def _write(self, connection: Any) -> None:
        with contextlib.suppress(OSError):
            while (parcel := self._outbox.get()) is not None:
                connection.send((parcel.content, list(map(len, parcel.arrays))))
                for array in parcel.arrays:
                    for start in range(0, len(array), PIECE_BYTES):
                        connection.send_bytes(array[start : start + PIECE_BYTES])

    def _read(self, connection: Any, received: Callable[[Parcel], None], closed: Callable[[], None]) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                content, sizes = connection.recv()
                arrays = [mmap.mmap(-1, size, access=mmap.ACCESS_COPY) for size in sizes]  # Not filled beforehand.
                for array in arrays:
                    for start in range(0, len(array), PIECE_BYTES):
                        connection.recv_bytes_into(array, start)
                received(Parcel(content, arrays))
        self._outbox.put(None)
        closed()
