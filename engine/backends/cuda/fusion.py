"""Gathers instructions into groups that each become one kernel, so that most values never leave the registers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from engine.backends.cuda.steps import Batch, Multiply, Sum, Teams, Transform
from engine.ir import instructions as ins
from engine.ir.values import Value

MOST_STEPS = 32
MOST_RELATIVES = 4
Key = Value | str
Leader = Multiply | Transform
"""Shares out the threads in its own way, so it comes first in a group, and only maps follow it."""
Domain = tuple[int, bool]
"""How many elements a kernel goes over, and whether it goes over rows too."""


def key_of(value: Value) -> Key:
    """The same for all values that are one array."""
    return value.name if value.kind == "state" else value.root


def domain_of(step: ins.Instruction) -> Domain:
    value = step.x if isinstance(step, Sum) else step.out
    return value.size, value.batched


def is_near(step: ins.Instruction, operand: Value) -> bool:
    """Whether a thread needs only its own element of the operand."""
    return isinstance(step, ins.Map | Sum) and (operand.size, operand.batched) == domain_of(step)


@dataclass(eq=False)
class Chain:
    """Instructions that one thread takes in turn for one element."""

    domain: Domain
    steps: list[ins.Instruction] = field(default_factory=list)
    reads: set[Key] = field(default_factory=set)
    far_reads: set[Key] = field(default_factory=set)
    writes: set[Key] = field(default_factory=set)

    def add(self, step: ins.Instruction) -> None:
        self.steps.append(step)
        self.reads.update(map(key_of, step.reads))
        self.far_reads.update(key_of(value) for value in step.reads if not is_near(step, value))
        self.writes.update(map(key_of, step.writes))


@dataclass(eq=False)
class Group:
    body: Chain
    place: int
    teams: Teams | None = None
    after: Chain = field(default_factory=lambda: Chain((0, False)))
    """Goes over the results of the body's sums."""
    sums: set[Key] = field(default_factory=set)
    is_needed: bool = False
    """A later group depends on it, so it can no longer be put off."""

    @property
    def head(self) -> ins.Instruction:
        return self.body.steps[0]

    @property
    def steps(self) -> list[ins.Instruction]:
        return [*self.body.steps, *self.after.steps]

    def chain_for(self, step: ins.Instruction) -> Chain | None:
        """The chain that could take the step with no thread reading what another writes."""
        body, after = self.body, self.after
        if len(self.steps) >= MOST_STEPS or any(isinstance(s, ins.Neighbors) for s in (step, self.head)):
            return None
        reads, writes = (set(map(key_of, values)) for values in (step.reads, step.writes))
        far = {key_of(value) for value in step.reads if not is_near(step, value)}
        if far & (body.writes | after.writes) or writes & (body.far_reads | after.far_reads):
            return None
        if reads & (self.sums | after.writes):
            fits = isinstance(step, ins.Map) and domain_of(step) == after.domain
            return after if fits and not reads & body.writes - self.sums and not writes & body.reads else None
        if isinstance(step, Sum) and self.teams not in (None, step.teams):
            return None
        may_follow = isinstance(step, ins.Map) if isinstance(self.head, Leader) else not isinstance(step, Leader)
        fits = may_follow and domain_of(step) == body.domain
        return body if fits and not writes & (after.reads | after.writes) else None

    def add(self, step: ins.Instruction, chain: Chain) -> None:
        chain.add(step)
        if isinstance(step, Sum):
            self.teams, self.after.domain = step.teams, (step.out.size, False)
            self.sums.add(key_of(step.out))


def fused(steps: Iterable[ins.Instruction]) -> list[Group]:
    """Each step joins the latest group that shares an array with it, where the order of work allows."""
    groups: list[Group] = []
    writers: dict[Key, Group] = {}
    readers: dict[Key, list[Group]] = defaultdict(list)
    places = count()

    def relatives(step: ins.Instruction) -> Iterator[Group]:
        for value in step.reads:
            if (key := key_of(value)) in writers and is_near(step, value):
                yield writers[key]
            if value.batched:
                others = readers[key][-MOST_RELATIVES:]
                yield from (g for g in others if not isinstance(g.head, Leader) and g.steps[-1].phase == step.phase)

    for step in steps:
        needs = {writers[key] for key in map(key_of, (*step.reads, *step.writes)) if key in writers}
        needs.update(group for value in step.writes for group in readers[key_of(value)])
        for group in sorted(set(relatives(step)), key=lambda group: -group.place):
            in_time = all(other.place <= group.place for other in needs)
            may_wait = not group.is_needed and not isinstance(group.head, Batch)
            if (in_time or may_wait) and (chain := group.chain_for(step)):
                group.place = group.place if in_time else next(places)
                break
        else:
            groups.append(group := Group(chain := Chain(domain_of(step)), next(places)))
        group.add(step, chain)
        for other in needs - {group}:
            other.is_needed = True
        for value in step.reads:
            readers[key_of(value)].append(group)
        for value in step.writes:
            writers[key_of(value)], readers[key_of(value)] = group, []
    return sorted(groups, key=lambda group: group.place)
