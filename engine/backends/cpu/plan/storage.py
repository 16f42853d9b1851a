"""Where each of a program's values lives."""

from collections.abc import Mapping

import numpy as np

from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.plan.calls import Buffer, Grid, new_grid
from engine.ir import instructions as ins
from engine.ir.values import Value


class Storage:
    """A batched value is stored as [channel][place][row]. Any other is stored in its logical order."""

    def __init__(
        self,
        machine: Machine,
        program: ins.Program,
        rows: int,
        batch: int,
        state: Mapping[str, np.ndarray],
        knobs: np.ndarray,
    ) -> None:
        """`rows` are those of the `batch` that are stored here."""
        self.machine, self.rows, self._batch = machine, rows, batch
        self._state, self._knobs, self._knob_names = state, knobs, program.knobs
        self._roots: dict[Value | str, Grid] = {}
        self._grids: dict[Value, Grid] = {}
        used = [value for step in program.instructions for value in (*step.reads, *step.writes)]
        self._dense = {v.base for v in (*used, *program.keep) if v.base and v.grid[0] != v.base.grid[0]}
        self._dense.update(s.out for s in program.instructions if isinstance(s, ins.Gather) and s.out.grid[1] > 1)
        self.zero = self.constant(np.zeros(machine.lanes))

    def __getitem__(self, value: Value) -> Grid:
        if value not in self._grids:
            key = value.name if value.kind == "state" else value.root
            if key not in self._roots:
                self._roots[key] = self._create(value.root)
            grid, (channels, plane) = self._roots[key], self._extent(value)
            self._grids[value] = grid if channels == grid.channels else Grid(grid.buffer, channels, plane, plane)
        return self._grids[value]

    def constant(self, data: np.ndarray) -> Grid:
        array = np.array(data, self.machine.dtype, order="C").reshape(-1)
        return Grid(Buffer(array.size, array, constant=True), 1, array.size, array.size)

    def settle(self, value: Value, data: np.ndarray) -> None:
        """Make a temporary a constant."""
        self._roots[value] = self.constant(data)

    def _extent(self, value: Value) -> tuple[int, int]:
        channels, places = value.grid
        return channels, places * self.rows if value.batched else places

    def _create(self, root: Value) -> Grid:
        channels, plane = self._extent(root)
        match root.kind:
            case "temporary":
                return new_grid(channels, plane, dense=not root.batched or root in self._dense)
            case "state":
                array = self._state[root.name]
                if (array.dtype, array.size, array.flags.c_contiguous) != (self.machine.dtype, root.size, True):
                    raise ValueError(f"{root.name} is not {root.size} contiguous numbers of {self.machine.dtype}")
                return Grid(Buffer(root.size, array), channels, plane, plane)
            case "knob":
                return Grid(Buffer(1, self._knobs[self._knob_names.index(root.name) :]), 1, 1, 1)
        return self.constant(np.asarray(self._batch if root.kind == "rows" else root.data))
