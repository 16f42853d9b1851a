"""Writes a group's kernel. Shapes are compiled in; the number of rows is an argument."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from engine.backends.cuda import steps
from engine.backends.cuda.formulas import function_for, random_function
from engine.backends.cuda.fusion import Chain, Group, Key, is_near, key_of
from engine.backends.cuda.lowering import BLOCK
from engine.backends.cuda.tiles import over_up, pitch_of
from engine.ir import instructions as ins
from engine.ir.schema import Shape
from engine.ir.values import Value, Window

ENTRY = "run"


@dataclass(frozen=True, eq=False)
class Launch:
    """A call of `ENTRY(rows, pitch, parts, *arrays)`."""

    source: str
    blocks: int
    threads: int
    parts: int
    arrays: tuple[Value, ...]
    writes: frozenset[Key]


@cache
def _header(name: str) -> str:
    return (files("engine.backends.cuda") / "kernels" / f"{name}.cuh").read_text("utf-8")


def _axes(image: Shape, output: Shape, window: Window) -> str:
    sides = zip(image[1:], output[1:], window.size, window.stride, window.padding, window.dilation, strict=True)
    return ", ".join(f"Axis<{', '.join(map(str, side))}>" for side in sides)


class Writer:
    """In the code of a chain, `e` is the thread's element, `rows` its rows, and `V` the type that holds them."""

    def __init__(self, group: Group, stored: Container[Key], dtype: np.dtype) -> None:
        self._group, self._stored, self._dtype = group, stored, dtype
        self._arrays: dict[Key, tuple[str, Value]] = {}
        self._writes: set[Key] = set()
        self._sums = [step for step in group.body.steps if isinstance(step, steps.Sum)]

    def launch(self, rows: int) -> Launch:
        group, pitch = self._group, pitch_of(rows)
        (size, batched), head, teams = group.body.domain, group.head, group.teams
        threads, resident, parts = BLOCK, 1, 1
        if isinstance(head, steps.Multiply):
            threads, resident, parts = head.tile.threads, head.tile.least_resident, head.parts
            blocks, body = head.tile.blocks(head.layer, pitch) * parts, [*self._product(head)]
        elif isinstance(head, steps.Transform):
            patches = head.image[0] * head.tiles[0] * head.tiles[1]
            blocks, body = over_up(patches * (pitch if batched else 1), BLOCK), [*self._transform(head, patches)]
        elif teams:
            blocks, body = over_up(teams.results * teams.parts * teams.size, BLOCK), [*self._summing(teams)]
        else:
            blocks, body = over_up(size * (pitch // 4 if batched else 1), BLOCK), [*self._plain()]
        formulas = dict.fromkeys(step.formula for step in group.steps if isinstance(step, ins.Map))
        parameters = ", ".join(["int count, int pitch, int parts", *map(self._parameter, self._arrays)])
        lines = [
            f"typedef {'float' if self._dtype == np.float32 else 'double'} real;",
            _header("base"),
            random_function(),
            *map(_header, ("elements", "layers", "product", "transform")),
            *map(function_for, formulas),
            f'extern "C" __global__ void __launch_bounds__({threads}, {resident}) {ENTRY}({parameters}) {{',
            f"typedef {'Four' if batched else 'One'} V;",
            *body,
            "}",
        ]
        arrays = tuple(value for _, value in self._arrays.values())
        return Launch("\n".join(lines), blocks, threads, parts, arrays, frozenset(self._writes))

    def _parameter(self, key: Key) -> str:
        name, value = self._arrays[key]
        is_table = value.data is not None and value.data.dtype == np.int32
        return f"{'' if key in self._writes else 'const '}{'int' if is_table else 'real'}* __restrict__ {name}"

    def _array(self, value: Value) -> str:
        return self._arrays.setdefault(key_of(value), (f"p{len(self._arrays)}", value))[0]

    def _split(self, index: str) -> str:
        """From the number of a thread's load, its element in `place`, and `rows`."""
        if not self._group.body.domain[1]:
            return f"int place = {index}; Rows rows = no_rows();"
        return f"int place = over({index}, pitch / 4); Rows rows{{count, pitch, {index} * 4 - place * pitch}};"

    def _plain(self) -> Iterator[str]:
        yield f"int index = blockIdx.x * {BLOCK} + threadIdx.x;"
        yield self._split("index")
        yield f"int e = place; if (e >= {self._group.body.domain[0]}) return;"
        yield from self._chain(self._group.body, {})

    def _product(self, head: steps.Multiply) -> Iterator[str]:
        layer, groups = head.layer, head.layer.window.groups
        axes = _axes(layer.image, layer.output, layer.window)
        shapes = f"{axes}, {layer.image[0] // groups}, {layer.output[0] // groups}"
        yield f"product<Tile<{', '.join(map(str, head.tile))}>, {layer.kind}<{shapes}>, {groups}>("
        yield f"{self._array(head.left)}, {self._array(head.right)}, count, pitch, parts,"
        yield f"{head.out.size // head.parts}, [&](V result, int e, Rows rows) {{"
        yield from self._chain(self._group.body, {})
        yield "});"

    def _transform(self, head: steps.Transform, patches: int) -> Iterator[str]:
        facts = {"THREADS": BLOCK, "PATCHES": patches, "BATCHED": head.x.batched, "FROM_IMAGE": len(head.matrix) == 6}
        names = ("OUT", "IN", "HEIGHT", "WIDTH", "DOWN", "ACROSS", "TOP", "LEFT")
        facts |= dict(zip(names, (*head.matrix.shape, *head.image[1:], *head.tiles, *head.margin), strict=True))
        entries = ", ".join(f"real({entry!r})" for entry in head.matrix.ravel().tolist())
        yield f"struct Patches {{ enum {{ {', '.join(f'{name} = {int(fact)}' for name, fact in facts.items())} }};"
        yield f"static INLINE real M(int i, int j) {{ const real m[] = {{{entries}}}; return m[i * IN + j]; }} }};"
        yield f"transform<Patches>({self._array(head.x)}, count, pitch, [&](One result, int e, Rows rows) {{"
        yield "typedef One V;"
        yield from self._chain(self._group.body, {})
        yield "});"

    def _summing(self, teams: steps.Teams) -> Iterator[str]:
        size, batched = self._group.body.domain
        span, totals = size // teams.results, {key_of(step.out): f"total{n}" for n, step in enumerate(self._sums)}
        yield f"int team = blockIdx.x * {BLOCK // teams.size} + threadIdx.x / {teams.size};"
        yield f"int member = threadIdx.x % {teams.size}, result = over(team, {teams.parts});"
        yield f"int loads = result < {teams.results} ? {span}{' * (pitch / 4)' * batched} : 0;"
        yield from (f"real sum{n} = 0;" for n in range(len(totals)))
        yield "#pragma unroll 4"
        first, step = f"modulo(team, {teams.parts}) * {teams.size} + member", teams.parts * teams.size
        yield f"for (int index = {first}; index < loads; index += {step}) {{"
        yield self._split("index")
        yield f"int e = place * {teams.results} + result;" if teams.interleaved else f"int e = result * {span} + place;"
        yield from self._chain(self._group.body, {})
        yield "}"
        yield from (f"One total{n} = team_sum<{teams.size}>(sum{n});" for n in range(len(totals)))
        yield f"if (member == 0 && result < {teams.results}) {{"
        yield "typedef One V; int e = team; Rows rows = no_rows();"
        yield from self._chain(self._group.after, totals, [step.out for step in self._sums])
        yield "}"

    def _chain(self, chain: Chain, held: dict[Key, str], given: list[Value] | None = None) -> Iterator[str]:
        """Every load comes before the first store, so that a thread waits for memory once."""
        made = {key_of(value): value for value in given or ()}
        for number, step in enumerate(chain.steps):
            if isinstance(step, steps.Sum):
                x, total = held.get(key_of(step.x)) or self._load(step.x), f"sum{self._sums.index(step)}"
                yield f"{{ V x = {x}; EACH(l, V::COUNT) {total} += rows.first + l < rows.count ? x[l] : 0; }}"
                continue
            names = [f"v{number}_{place}" for place in range(len(step.writes))]
            if isinstance(step, ins.Map):
                operands = [f"a{number}_{place}" for place in range(len(step.operands))]
                for name, value in zip(operands, step.operands, strict=True):
                    yield f"V {name} = {held.get(key_of(value)) or self._operand(step, value)};"
                arguments = ", ".join(f"{name}[l]" for name in (*operands, *names))
                yield f"V {', '.join(names)}; EACH(l, V::COUNT) formula_{step.formula.name}({arguments});"
            else:
                yield f"V {names[0]} = {self._element(step)};"
            held |= dict(zip(map(key_of, step.writes), names, strict=True))
            made |= {key_of(value): value for value in step.writes}
        for key, value in made.items():
            if value.kind == "state" or key in self._stored:
                self._writes.add(key)
                yield f"{held[key]}.put({self._array(value)} + rows.of(e));"

    def _load(self, value: Value, element: str = "e") -> str:
        array = self._array(value)
        return f"V::at({array} + rows.of({element}))" if value.batched else f"V::all({array}[{element}])"

    def _operand(self, step: ins.Map, value: Value) -> str:
        if is_near(step, value) or value.size == step.out.size:
            return self._load(value)
        places = step.out.grid[1]
        return self._load(
            value, "0" if value.size == 1 else f"{'over' if value.grid[0] > 1 else 'modulo'}(e, {places})"
        )

    def _element(self, step: ins.Instruction) -> str:
        array, out = self._array, step.out
        match step:
            case steps.Multiply() | steps.Transform():
                return "result"
            case steps.Knob(cursor=cursor, column=column):
                return f"knob({array(cursor)}, {column})"
            case steps.Batch(cursor=cursor, source=source, one_hot=one_hot):
                return f"gather<{out.size}, {int(one_hot)}>({array(cursor)}, {source}, e, rows)"
            case steps.Uniform(cursor=cursor, stream=stream):
                return f"uniform<{out.size}>({array(cursor)}, {array(stream)}, e, rows)"
            case ins.Reduce(mode=mode, x=x):
                result, field = "Total" if mode == "sum" else "Largest", "place" if mode == "argmax" else "value"
                return f"across<V, {result}<V>, {x.grid[0]}, {x.grid[1]}>({array(x)}, e, rows).{field}"
            case ins.Pool(x=x, window=window) | steps.Choose(x=x, window=window):
                result = "Total" if isinstance(step, ins.Pool) and step.mode == "sum" else "Largest"
                field = "value" if isinstance(step, ins.Pool) else "place"
                return f"pool<{result}<V>, {_axes(x.shape, out.shape, window)}>({array(x)}, e, rows).{field}"
            case steps.Spread(gradient=gradient, window=window, chosen=chosen):
                shapes = f"{_axes(out.shape, gradient.shape, window)}, {int(chosen is not None)}"
                return f"unpool<{shapes}>({array(gradient)}, {array(chosen or gradient)}, e, rows)"
            case steps.Route(x=x, starts=starts, sources=sources):
                return f"route<{out.grid[1]}>({array(x)}, {array(starts)}, {array(sources)}, e, rows)"
            case ins.Sample(x=x, down=down, across=across):
                where = ", ".join(self._load(value, f"modulo(e, {value.size})") for value in (down, across))
                return f"sample<{x.shape[1]}, {x.shape[2]}>({array(x)}, {where}, over(e, {down.size}), rows)"
            case ins.Join(parts=parts):
                ends = np.cumsum([part.size for part in parts])
                loads = [self._load(part, f"e - {end - part.size}") for part, end in zip(parts, ends, strict=True)]
                return (
                    "".join(f"e < {end} ? {load} : " for end, load in zip(ends, loads[:-1], strict=False)) + loads[-1]
                )
        raise TypeError(f"unknown instruction {type(step).__name__}")
