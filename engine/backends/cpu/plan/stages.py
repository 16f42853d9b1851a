"""Groups calls into stages, and plans their memory.

Calls that work channel by channel on the same data, such as a batch norm, its ReLU and a pool, make one stage. A thread
takes a band of channels through all of them while it is in cache, and what only they read never reaches main memory.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from engine.backends.cpu.plan.calls import Buffer, Call, Grid, ceiling
from engine.ir import memory

BAND_NUMBERS = 32 * 1024
PART_CYCLES = 6_000
"""A smaller part of a stage is not worth handing to another thread."""
TEAM_CYCLES = 250_000
"""A smaller step runs on one thread: passing its values between cores can take longer than all of its work."""
PARTS_A_THREAD = 4


@dataclass(eq=False)
class Stage:
    items: int
    calls: list[Call] = field(default_factory=list)
    touched: dict[Buffer, int] = field(default_factory=dict)
    """Each buffer's pitch if all calls take it item by item, and otherwise 0."""
    written: set[Buffer] = field(default_factory=set)
    private: dict[Buffer, int] = field(default_factory=dict)
    """The offset in a thread's own memory of each buffer that only ever holds one band."""
    granule: int = 1
    band: int = 1
    parts: int = 1

    def accepts(self, call: Call) -> bool:
        if call.items != self.items or not any(self.touched.get(grid.buffer) for grid in call.by_item):
            return False
        writes = {grid.buffer for grid in call.writes}
        return all(
            self.touched[grid.buffer] == _item_pitch(call, grid) != 0
            for grid in call.grids
            if grid.buffer in self.written or (grid.buffer in writes and grid.buffer in self.touched)
        )

    def add(self, call: Call) -> None:
        self.calls.append(call)
        self.written.update(grid.buffer for grid in call.writes)
        for grid in call.grids:
            pitch = _item_pitch(call, grid)
            self.touched[grid.buffer] = pitch if self.touched.get(grid.buffer, pitch) == pitch else 0

    def divide(self, threads: int) -> None:
        leader = max(self.calls, key=lambda call: (call.band > 0, call.cost))
        self.granule, self.band = leader.granule, leader.band
        if not self.band:
            fitting = BAND_NUMBERS // max(1, sum(self.touched.values())) if len(self.calls) > 1 else self.items
            self.band = self.granule * max(1, ceiling(fitting, self.granule))
        cost = sum(call.cost for call in self.calls)
        parts = min(ceiling(self.items, self.granule), int(cost // PART_CYCLES), threads * PARTS_A_THREAD)
        self.parts = 1 if threads == 1 or parts < 2 else parts if parts < threads else parts - parts % threads


def _item_pitch(call: Call, grid: Grid) -> int:
    return grid.pitch if grid in call.by_item and grid.channels * grid.pitch == grid.buffer.size else 0


def grouped(calls: Sequence[Call], threads: int, *, team_is_up: bool) -> list[Stage]:
    """A call joins the last stage that it must wait for, or else the last of all, or else starts one."""
    stages: list[Stage] = []
    last_write: dict[Buffer, int] = {}
    last_touch: dict[Buffer, int] = {}
    for call in calls:
        after = [last_write.get(grid.buffer, -1) for grid in call.grids]
        earliest = max(*after, *(last_touch.get(grid.buffer, -1) for grid in call.writes))
        place = next((p for p in (earliest, len(stages) - 1) if p >= 0 and stages[p].accepts(call)), len(stages))
        if place == len(stages):
            stages.append(Stage(call.items))
        stages[place].add(call)
        last_write.update((grid.buffer, place) for grid in call.writes)
        last_touch.update((grid.buffer, max(place, last_touch.get(grid.buffer, 0))) for grid in call.grids)
    worthwhile = team_is_up or sum(call.cost for call in calls) >= TEAM_CYCLES
    for stage in stages:
        stage.divide(threads if worthwhile else 1)
    return stages


@dataclass
class Layout:
    offsets: dict[Buffer, int]
    size: int
    private_size: int
    """For each thread."""


def lay_out(stages: Sequence[Stage], keep: Iterable[Buffer], from_host: Iterable[Buffer]) -> Layout:
    """No stage writes the buffers that come `from_host`, so they have their place from the start."""
    kept = {buffer for buffer in keep if buffer.array is None}
    users = Counter(buffer for stage in stages for buffer in stage.touched)
    private_size = 0
    for stage in stages:
        if stage.band < stage.items:
            pitches = {
                b: p for b, p in stage.touched.items() if p and users[b] == 1 and b.array is None and b not in kept
            }
            uses = [[grid.buffer for grid in call.grids if grid.buffer in pitches] for call in stage.calls]
            sizes = {buffer: pitch * stage.band for buffer, pitch in pitches.items()}
            stage.private, size = memory.allocate(uses, (), sizes.__getitem__)
            private_size = max(private_size, size)
    shared = [[b for b in stage.touched if b.array is None and b not in stage.private] for stage in stages]
    offsets, size = memory.allocate([from_host, *shared], kept, lambda buffer: buffer.size)
    return Layout(offsets, size, private_size)
