"""A program bound to the GPU: its kernels, captured once as a CUDA graph that each step replays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.backends.base import NO_KNOBS, Array, Executable, Rows
from engine.backends.cuda.feed import Feed
from engine.backends.cuda.plan import Plan, Turn
from engine.backends.cuda.steps import CURSOR
from engine.backends.cuda.tiles import pitch_of
from engine.backends.neighbors import mean_of_nearest
from engine.ir import instructions as ins
from engine.ir.values import Value

if TYPE_CHECKING:
    from engine.backends.cuda.device import CudaDevice

MOST_BUNCHED_STEPS = 8
MOST_BUNCHED_KERNELS = 400


class CudaExecutable(Executable):
    def __init__(self, device: CudaDevice, program: ins.Program, rows: int, state: Mapping[str, Array]) -> None:
        self._device, self._rows = device, rows
        self.plan = plan = Plan(program, rows, device.card)
        device.compile(launch.source for launches in plan.stretches for launch in launches)
        # A graph holds no reference to its arrays, so these keep them alive.
        self._feed = Feed(device, program, rows)
        self._state = {**state, CURSOR.name: self._feed.words}
        self._known = {value: device.put(numbers) for value, numbers in plan.known.items()}
        self._arena = device.arena(plan.size)
        self._graphs = [self._capture(plan.turns(launches)) for launches in plan.stretches]
        self._bunch = 0 if plan.on_host else min(MOST_BUNCHED_STEPS, MOST_BUNCHED_KERNELS // len(plan.stretches[0]))

    @cached_property
    def _bunched(self) -> Any:
        """Several steps in one graph, since the gap between graphs is as long as a few small kernels."""
        return self._capture(self.plan.turns(self.plan.stretches[0] * self._bunch))

    def _array(self, value: Value) -> Array:
        if value.kind == "state":
            return self._state[value.name]
        if value.root in self._known:
            return self._known[value.root]
        start = self.plan.offsets[value.root]
        return self._arena[start : start + self.plan.numbers(value)]

    def _capture(self, turns: list[Turn]) -> Any:
        device = self._device
        done: list[Any] = []
        first, *others = streams = device.streams[: 1 + max((turn.stream for turn in turns), default=0)]
        first.begin_capture()
        try:
            begun = first.record()
            for stream in others:
                stream.wait_event(begun)
            for turn in turns:
                launch, stream = turn.launch, streams[turn.stream]
                for earlier in turn.waits_for:
                    stream.wait_event(done[earlier])
                sizes = map(np.int32, (self._rows, pitch_of(self._rows), launch.parts))
                with stream:
                    arguments = (*sizes, *map(self._array, launch.arrays))
                    device.kernels[launch.source]((launch.blocks,), (launch.threads,), arguments)
                done.append(stream.record())
        finally:
            for stream in others:
                first.wait_event(stream.record())
            graph = first.end_capture()
        return graph

    def run(self, data: Rows, order: np.ndarray, step: int = 0, knobs: np.ndarray = NO_KNOBS) -> None:
        first, *later = self._graphs
        for steps in self._feed.queue(data, order, step, knobs):
            bunches = steps // self._bunch if self._bunch > 1 else 0
            for _ in range(bunches):
                self._bunched.launch()
            for _ in range(steps - bunches * self._bunch):
                first.launch()
                for nearest, graph in zip(self.plan.on_host, later, strict=True):
                    self._find(nearest)
                    graph.launch()

    def read(self, value: Value) -> np.ndarray:
        numbers = self._device.get(self._array(value))
        if value.batched:
            numbers = np.ascontiguousarray(numbers.reshape(value.size, -1)[:, : self._rows].T)
        return numbers.reshape(value.full_shape(self._rows))

    def _find(self, nearest: ins.Neighbors) -> None:
        x, examples, answers = map(self.read, (nearest.x, nearest.examples, nearest.answers))
        means = mean_of_nearest(x, examples, answers, nearest.k)
        padded = np.pad(means.reshape(self._rows, -1).T, ((0, 0), (0, pitch_of(self._rows) - self._rows)), "edge")
        self._array(nearest.out).set(padded.ravel())
