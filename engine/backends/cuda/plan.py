"""A program's kernels, the memory that they work in, and which of them may run side by side."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from engine.backends.cuda.fusion import Key, fused, key_of
from engine.backends.cuda.lowering import Lowered
from engine.backends.cuda.source import Launch, Writer
from engine.backends.cuda.tiles import Card, pitch_of
from engine.errors import UserError
from engine.ir import instructions as ins
from engine.ir import memory
from engine.ir.values import Value

MOST_NUMBERS = 2**31 - 2**20
"""Kernels index an array with 32 bits."""
STREAMS = 3
"""More measured slower: an edge between streams costs about as much as a small kernel."""
LINGER = 6
LINGERING_NUMBERS = 1 << 16
"""A buffer up to this size stays for `LINGER` more kernels, or its next tenant would have to wait for its readers."""


@dataclass(frozen=True)
class Turn:
    launch: Launch
    stream: int
    waits_for: tuple[int, ...]
    """Earlier turns of its stretch, on other streams."""


class Plan:
    def __init__(self, program: ins.Program, rows: int, card: Card) -> None:
        self._pitch = pitch_of(rows)
        lowered = Lowered(program, rows, card)
        self.known = lowered.known
        if any(self.numbers(value) > MOST_NUMBERS for step in lowered.steps for value in (*step.reads, *step.writes)):
            raise UserError("On the GPU one array holds at most 2 billion numbers: use a smaller batch or layer.")
        groups = fused(lowered.steps)
        stored = set(map(key_of, program.keep))
        for group in groups:
            stored |= (group.body.reads | group.after.reads) - group.body.writes - group.after.writes
        work = [
            group.head if isinstance(group.head, ins.Neighbors) else Writer(group, stored, card.dtype).launch(rows)
            for group in groups
        ]
        self.offsets, self.size = self._allocate(work, program)
        self.on_host = [item for item in work if isinstance(item, ins.Neighbors)]
        launches: list[list[Launch]] = [[]]
        for item in work:
            if isinstance(item, Launch):
                launches[-1].append(item)
            else:
                launches.append([])
        self.stretches = launches
        """The launches before, between and after the instructions that run on the host."""

    def numbers(self, value: Value) -> int:
        return value.size * (self._pitch if value.batched else 1)

    def _allocate(self, work: list[Launch | ins.Neighbors], program: ins.Program) -> tuple[dict[Value, int], int]:
        touched = [item.arrays if isinstance(item, Launch) else (*item.reads, item.out) for item in work]
        own = [[v.root for v in values if v.kind == "temporary" and v.root not in self.known] for values in touched]
        small = [[value for value in values if self.numbers(value) <= LINGERING_NUMBERS] for values in own]
        uses = [sum(small[max(0, place - LINGER) : place], values) for place, values in enumerate(own)]
        return memory.allocate(uses, (value.root for value in program.keep), self.numbers)

    def turns(self, launches: list[Launch]) -> list[Turn]:
        """A kernel waits for the last writer of what it reads, and for every user of the memory that it writes."""
        buffers = {buffer: place for place, buffer in enumerate(self.offsets)}
        starts = np.array([self.offsets[buffer] for buffer in buffers])
        stops = starts + [self.numbers(buffer) for buffer in buffers]
        last_uses = np.full((len(buffers), STREAMS), -1)
        state_uses: dict[Key, np.ndarray] = defaultdict(lambda: np.full(STREAMS, -1))
        writers: dict[Key, int] = {}
        turns: list[Turn] = []
        tails = np.full(STREAMS, -1)
        for place, launch in enumerate(launches):
            keys, needs = list(map(key_of, launch.arrays)), np.full(STREAMS, -1)
            for key in keys:
                if key in launch.writes and isinstance(key, Value):
                    overlaps = (starts < stops[buffers[key]]) & (stops > starts[buffers[key]])
                    needs = np.maximum(needs, last_uses[overlaps].max(axis=0))
                elif key in launch.writes:
                    needs = np.maximum(needs, state_uses[key])
                elif key in writers:
                    needs[turns[writers[key]].stream] = max(needs[turns[writers[key]].stream], writers[key])
            follows = np.where(needs == tails, tails, -1)
            stream = int(follows.argmax() if follows.max() >= 0 else tails.argmin())
            waits = tuple(int(need) for other, need in enumerate(needs) if need >= 0 and other != stream)
            turns.append(Turn(launch, stream, waits))
            tails[stream] = place
            writers |= dict.fromkeys(launch.writes, place)
            for key in keys:
                (last_uses[buffers[key]] if isinstance(key, Value) and key in buffers else state_uses[key])[stream] = (
                    place
                )
        return turns
