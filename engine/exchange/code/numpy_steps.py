"""Writes instructions as lines of NumPy, with each value named after its node."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.exchange.code import words
from engine.exchange.code.expressions import ATOM, Algebra, Code, literal
from engine.exchange.code.words import Names
from engine.exchange.design import Design, margins
from engine.ir import instructions as ins
from engine.ir.builder import ROWS
from engine.ir.schema import Shape, shape_text
from engine.ir.values import Value, Window
from engine.program.lowering import Lowering, Slot

MOST_INLINE = 12
"""A constant with more numbers than this goes to the file of weights."""
_VAGUE = ("x", "y", "a", "b", "dy", "factor", "offset")
_PLAIN_WINDOW = {"stride": (1, 1), "margins": ((0, 0), (0, 0)), "dilation": (1, 1), "groups": 1}
_ALGEBRA = Algebra("np")


class Book:
    """What the functions of one script share."""

    def __init__(self, design: Design, reserved: Iterable[str]) -> None:
        self.design, self.reserved = design, list(reserved)
        names = Names(self.reserved)
        self.nodes = {key: names.new(design.graph[key].id) for key in design.analysis.active}
        self.windows: dict[str, str] = {}
        """The definition of each window, by its name."""
        self.constants: dict[str, np.ndarray] = {}

    def weight_name(self, slot: Slot) -> str:
        return f"{self.nodes[slot[0]]}.{slot[1]}"

    def window(self, key: str, window: Window, image: Shape, output: Shape) -> str:
        name, padding = f"{self.nodes[key]}_WINDOW", margins(window, image, output)
        fields = {"stride": window.stride, "margins": padding, "dilation": window.dilation, "groups": window.groups}
        written = [f"{field}={value}" for field, value in fields.items() if value != _PLAIN_WINDOW[field]]
        name = name.upper() if name.isascii() else name
        self.windows[name] = f"{name} = Window({', '.join([f'size={window.size}', *written])})"
        return name

    def constant(self, key: str, data: np.ndarray) -> str:
        if data.size <= MOST_INLINE:
            return f"np.array({words.numbers(data)})"
        same = (name for name, known in self.constants.items() if np.array_equal(known, data))
        name = next(same, f"{self.nodes[key]}.constant_{len(self.constants) + 1}")
        self.constants[name] = data
        return f'weights["{name}"]'


class Steps:
    """The body of one function. `keep` are the values that it will need at its end."""

    def __init__(self, book: Book, lowering: Lowering, keep: Iterable[Value]) -> None:
        self.book, self._key = book, ""
        self._instructions = lowering.program(keep).instructions
        self._free = Names([*book.reserved, *book.nodes.values()])
        self._names = {value: f'weights["{book.weight_name(slot)}"]' for slot, value in lowering.weights.items()}
        self._roles = self._find_roles(lowering)
        self._name_ports(lowering)
        self.lines = self._write()

    def _name_ports(self, lowering: Lowering) -> None:
        def port(key: str, name: str) -> str:
            return name if key == lowering.analysis.input else self.book.nodes[key]

        for end, value in lowering.values.items():
            self._names.setdefault(value.root, port(*end))
        for slot, value in lowering.weight_gradients.items():
            self._names.setdefault(value.root, f'grads["{self.book.weight_name(slot)}"]')
        for end, value in reversed(lowering.gradients.items()):
            self._names.setdefault(value.root, self._free.new(f"d_{port(*end)}"))

    def _find_roles(self, lowering: Lowering) -> dict[Value, str]:
        """A word for values that are no node's output, mostly from the formula that first reads them."""
        totals, roles = set(lowering.totals.values()), dict[Value, str]()
        for step in self._instructions:
            if isinstance(step, ins.Reduce) and step.out in totals:
                roles[step.x] = "terms"
            if not isinstance(step, ins.Map):
                continue
            if step.operands[-1] is ROWS:
                roles[step.out] = "share"
            for name, value in zip(step.formula.parameters, step.operands, strict=True):
                if name not in _VAGUE:
                    roles.setdefault(value.root, name)
        return roles

    def _write(self) -> list[str]:
        lines, heading = [], ("", "")
        for step in self._instructions:
            if isinstance(step, ins.Gather):
                continue
            self._key = step.node
            if (step.phase, step.node) != heading:
                lines += ["", *self._heading(step, new_phase=step.phase != heading[0])]
                heading = step.phase, step.node
            targets = [self._new_name(step, value) for value in step.writes]
            results = self._map(step) if isinstance(step, ins.Map) else [self._compute(step)]
            lines += [f"{target} = {result}" for target, result in zip(targets, results, strict=True)]
        return ["n = len(x)", *lines]

    def _heading(self, step: ins.Instruction, *, new_phase: bool) -> list[str]:
        analysis = self.book.design.analysis
        if step.phase == "measure":
            return ["# Everything that training makes small"]
        shape, node = analysis.shape(step.node), analysis.graph[step.node]
        title = f"{node.id}: {analysis.types[step.node].title}"
        if step.phase == "forward":
            return words.comment(f"{title}, giving {shape_text(shape)} a row" if shape else title)
        turn = ["# Backward. d_name is the slope of the loss for each number in name.", ""] * new_phase
        return [*turn, *words.comment(f"Back through {node.id}")]

    def _new_name(self, step: ins.Instruction, value: Value) -> str:
        if value not in self._names:
            node = self.book.nodes[step.node]
            role = self._roles.get(value) or getattr(step, "mode", "part")
            stem = {"measure": "total", "backward": f"{node}_back"}.get(step.phase, node)
            self._names[value] = self._free.new(
                stem if role == "part" and step.phase != "forward" else f"{stem}_{role}"
            )
        return self._names[value]

    def read(self, value: Value) -> str:
        if value.kind == "rows":
            return "n"
        if value.data is not None:
            return self.book.constant(self._key, value.data.reshape(value.shape))
        name = self._names[value.root]
        if value.shape == value.root.shape:
            return name
        return f"{name}.reshape({', '.join(['n'] * value.batched + list(map(str, value.shape)))})"

    def _operand(self, value: Value, out: Value) -> Code:
        if value.data is not None and value.size == 1:
            return literal(value.data.item())
        text = self.read(value)
        if len(value.shape) == 1 and len(out.shape) == 3:
            text += "[:, :, None, None]" if value.batched else "[:, None, None]"
        return Code(text, spans=_spans(value))

    def _map(self, step: ins.Map) -> list[str]:
        results = step.formula.evaluate(_ALGEBRA, *(self._operand(value, step.out) for value in step.operands))
        return [self._filled(result, step.out).text for result in results]

    @staticmethod
    def _filled(code: Code, out: Value) -> Code:
        if code.spans >= _spans(out) and (code.number is None or not out.shape):
            return code
        return replace(code, text=f"np.full({_shape(out)}, {code.text}, float)", binding=ATOM)

    def _window(self, step: ins.Instruction, window: Window, image: Value, output: Value) -> str:
        return self.book.window(step.node, window, image.shape, output.shape)

    def _compute(self, step: ins.Instruction) -> str:
        read, out = self.read, step.out
        match step:
            case ins.Random():
                return f"rng.random({_shape(out)})"
            case ins.Reduce(mode=mode, x=x) if out.batched:
                return f"{read(x)}.{mode}(axis=1, keepdims=True)"
            case ins.Reduce(x=x):
                return (
                    f"{read(x)}.sum({'' if not out.shape else 'axis=0' if out.shape == x.shape else 'axis=(0, 2, 3)'})"
                )
            case ins.Product(x=x, weight=weight, bias=bias, window=window):
                added = f" + {self._operand(bias, out).text}" if bias else ""
                if window is None:
                    return f"{read(x)} @ {read(weight)}.T{added}"
                return f"convolve({read(x)}, {read(weight)}, {self._window(step, window, x, out)}){added}"
            case ins.ProductBack(gradient=dy, weight=weight, window=window):
                if window is None:
                    return f"{read(dy)} @ {read(weight)}"
                name = self._window(step, window, out, dy)
                return f"convolve_input_gradient({read(dy)}, {read(weight)}, {name}, {out.shape[1:]})"
            case ins.Outer(gradient=dy, x=x, window=window):
                if window is None:
                    return f"{read(dy)}.T @ {read(x)}"
                return f"convolve_weight_gradient({read(dy)}, {read(x)}, {self._window(step, window, x, dy)})"
            case ins.Pool(mode=mode, x=x, window=window):
                return f"pool_{mode}({read(x)}, {self._window(step, window, x, out)})"
            case ins.Unpool(gradient=dy, window=window, x=x):
                name = self._window(step, window, out, dy)
                return (
                    f"send_to_maxima({read(dy)}, {read(x)}, {name})"
                    if x
                    else f"spread({read(dy)}, {name}, {out.shape[1:]})"
                )
            case ins.Join(parts=parts):
                return f"np.concatenate([{', '.join(map(read, parts))}], axis=1)"
            case ins.Take(x=x, channels=channels):
                whole = list(channels) == list(range(channels[0], channels[-1] + 1))
                return f"{read(x)}[:, {f'{channels[0]}:{channels[-1] + 1}' if whole else list(channels)}]"
            case ins.Scatter(x=x, channels=channels):
                return f"scatter({read(x)}, {list(channels)}, {out.shape[0]})"
            case ins.Sample(x=x, down=down, across=across):
                return f"read_between_pixels({read(x)}, {read(down)}, {read(across)})"
            case ins.Neighbors(x=x, examples=examples, answers=answers, k=k):
                return f"mean_of_nearest({read(x)}, {read(examples)}, {read(answers)}, k={k})"
        raise self.book.design.refusal(step.node, "NumPy")


def _spans(value: Value) -> frozenset[str]:
    present = {"rows": value.batched, "channels": value.grid[0] > 1, "places": value.grid[1] > 1}
    return frozenset([*(axis for axis in present if present[axis]), *["image"] * (len(value.shape) == 3)])


def _shape(value: Value) -> str:
    return f"(n, {', '.join(map(str, value.shape))})" if value.batched else str(value.shape)
