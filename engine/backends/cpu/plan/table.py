"""Writes stages as the table of words that the runner reads."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from engine.backends.cpu.kernels.runner import MOST_ARGUMENTS, CallHead, Header, StageHead
from engine.backends.cpu.library import Library
from engine.backends.cpu.plan.calls import Buffer, Call, Grid
from engine.backends.cpu.plan.stages import Stage


class Table:
    """Holds everything that its words point to, but for the arena."""

    def __init__(
        self,
        library: Library,
        stages: Sequence[Stage],
        address_of: Callable[[Buffer], int],
        private: int,
        private_bytes: int,
    ) -> None:
        """`private` is the address of the threads' own memory, and `private_bytes` what each has of it."""
        self._library, self._address_of = library, address_of
        self._words = [0] * len(Header)
        self._words[Header.PRIVATE], self._words[Header.PRIVATE_BYTES] = private, private_bytes
        self._header_places: list[int] = []
        self._held: list[np.ndarray | Buffer] = []
        for is_small, group in groupby(stages, lambda stage: stage.parts == 1 and stage.band >= stage.items):
            if is_small:
                # Small stages in a row become one stage of one item, which each call scales up to its own.
                self._add(Stage(1, [call for stage in group for call in stage.calls]))
            else:
                for stage in group:
                    self._add(stage)
        self._words[Header.END] = len(self._words)
        self.words = np.array(self._words, np.int64)
        self.header = self.words.data
        self.address = self.words.ctypes.data
        self.words[self._header_places] += self.address
        self.is_shared = any(stage.parts > 1 for stage in stages)

    def _add(self, stage: Stage) -> None:
        start = len(self._words)
        self._words += (0, stage.items, stage.granule, stage.band, stage.parts)
        for call in stage.calls:
            self._add_call(stage, call)
        self._words[start + StageHead.WORDS] = len(self._words) - start

    def _add_call(self, stage: Stage, call: Call) -> None:
        assert len(call.arguments) <= MOST_ARGUMENTS
        words, start, width = self._words, len(self._words), self._library.machine.dtype.itemsize
        words += (self._library.address(call.kernel), call.items // stage.items, len(call.arguments), 0)
        privates: list[int] = []
        for place, argument in enumerate(call.arguments):
            if type(argument) is int:
                words.append(argument)
            elif isinstance(argument, Grid) and argument.buffer in stage.private:
                words.append(stage.private[argument.buffer] * width)
                privates += (place, argument.pitch * width)
            elif isinstance(argument, Grid):
                words.append(self._address_of(argument.buffer) + argument.offset * width)
                self._held.append(argument.buffer)
            elif isinstance(argument, Header):
                self._header_places.append(len(words))
                words.append(argument * 8)
            elif isinstance(argument, np.ndarray):
                self._held.append(integers := np.ascontiguousarray(argument, np.int64))
                words.append(integers.ctypes.data)
            else:
                words.append(int(argument))
        words += privates
        words[start + CallHead.PRIVATES] = len(privates) // 2
