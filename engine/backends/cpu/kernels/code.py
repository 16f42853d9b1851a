"""The function that is being written: its loops, branches and variables."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.kernels.terms import Pointer, Reals, Term, Words, larger, literal, smaller, type_name


class Variable:
    """A term that loops and branches may change. LLVM keeps it in a register."""

    def __init__(self, code: Code, start: Term) -> None:
        self._code, self._model = code, start
        self._slot = code.reserve(start.type)
        self.value = start

    @property
    def value(self) -> Term:
        model = self._model
        return self._code.term(model.element, model.lanes, f"load {model.type}, {self._slot}")

    @value.setter
    def value(self, term: Term) -> None:
        self._code.line(f"store {term}, {self._slot}")


class Code:
    """A function of 64-bit integers that returns one. Python's `for` and `with` run their body once, to write it."""

    def __init__(self, machine: Machine, name: str, arity: int, parent: Code | None = None) -> None:
        self.machine, self.name, self.lanes = machine, name, machine.lanes
        self.real = "float" if machine.dtype.itemsize == 4 else "double"
        self.arguments = [Term(self, "i64", 0, f"%argument{place}") for place in range(arity)]
        self._declarations: dict[str, None] = parent._declarations if parent else {}
        self._linkage = "internal " if parent else ""
        self._inner: list[Code] = []
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._names = 0

    def function(self, name: str, arity: int) -> Code:
        """Start another function, for this one to `invoke`."""
        self._inner.append(Code(self.machine, name, arity, self))
        return self._inner[-1]

    def text(self) -> str:
        head = f"define {self._linkage}i64 @{self.name}({', '.join(map(str, self.arguments))})"
        body = [f'{head} noinline nounwind "no-builtins" {{', *self._slots, *self._lines, "ret i64 0", "}"]
        declarations = () if self._linkage else self._declarations
        return "\n".join([*declarations, *(inner.text() for inner in self._inner), *body])

    def _name(self) -> str:
        self._names += 1
        return f"t{self._names}"

    def line(self, text: str) -> None:
        self._lines.append(text)

    def term(self, element: str, lanes: int, expression: str) -> Term:
        result = Term(self, element, lanes, f"%{self._name()}")
        self.line(expression if element == "void" else f"{result.name} = {expression}")
        return result

    def call(self, element: str, lanes: int, name: str, *arguments: Term) -> Term:
        """Call one of LLVM's intrinsics, or the C library."""
        head = f"{type_name(element, lanes)} @{name}"
        self._declarations[f"declare {head}({', '.join(argument.type for argument in arguments)})"] = None
        return self.term(element, lanes, f"call {head}({', '.join(map(str, arguments))})")

    def invoke(self, function: Code | Term, *arguments: Term | Pointer | int) -> Term:
        """Call a function written here, or the one at an address."""
        words = [self.whole(x.integer() if isinstance(x, Pointer) else x) for x in arguments]
        target = f"@{function.name}" if isinstance(function, Code) else function.pointer("i8").address.name
        return self.term("i64", 0, f"call i64 {target}({', '.join(map(str, words))})")

    def constant(self, number: float, element: str, lanes: int = 0) -> Term:
        text = literal(number, element)
        return Term(self, element, lanes, f"splat ({element} {text})" if lanes else text)

    def listed(self, numbers: Sequence[int], element: str) -> Term:
        return Term(self, element, len(numbers), f"<{', '.join(f'{element} {number}' for number in numbers)}>")

    def whole(self, number: Term | int) -> Term:
        return number if isinstance(number, Term) else self.constant(number, "i64")

    def vector(self, number: float) -> Term:
        return self.constant(number, self.real, self.lanes)

    def lane_numbers(self) -> Term:
        return self.listed(range(self.lanes), "i32")

    def first_lanes(self, count: Term) -> Term:
        return self.lane_numbers() < count.to("i32")

    def reserve(self, type_: str) -> Term:
        slot = Term(self, "ptr", 0, f"%{self._name()}")
        self._slots.append(f"{slot.name} = alloca {type_}, align 64")
        return slot

    def array(self, element: str, count: int) -> Pointer:
        return Pointer(self.reserve(f"[{count} x {element}]"), element)

    def variable(self, start: Term | int) -> Variable:
        return Variable(self, self.whole(start))

    def finish(self, result: Term | int = 0) -> None:
        self.line(f"ret {self.whole(result)}\n{self._name()}:")

    @contextmanager
    def when(self, condition: Term) -> Iterator[None]:
        inside, after = self._name(), self._name()
        self.line(f"br {condition}, label %{inside}, label %{after}\n{inside}:")
        yield
        self.line(f"br label %{after}\n{after}:")

    def cases(self, chosen: Term, options: Sequence[int]) -> Iterator[int]:
        """A branch for each option, of which the last also takes any other value."""
        labels, after = [self._name() for _ in options], self._name()
        table = " ".join(f"i64 {option}, label %{label}" for option, label in zip(options, labels, strict=True))
        self.line(f"switch {chosen.to('i64')}, label %{labels[-1]} [{table}]")
        for option, label in zip(options, labels, strict=True):
            self.line(f"{label}:")
            yield option
            self.line(f"br label %{after}")
        self.line(f"{after}:")

    @contextmanager
    def loop(self, condition: Callable[[], Term]) -> Iterator[None]:
        top = self._name()
        self.line(f"br label %{top}\n{top}:")
        with self.when(condition()):
            yield
            self.line(f"br label %{top}\n{self._name()}:")

    def range(self, start: Term | int, stop: Term | int, step: Term | int = 1) -> Iterator[Term]:
        counter = self.variable(start)
        with self.loop(lambda: counter.value < stop):
            now = counter.value
            yield now
            counter.value = self.term("i64", 0, f"add nsw {now}, {self.whole(step).name}")

    def vectors(self, count: Term) -> Iterator[tuple[Term, Term | None]]:
        """The offset and mask of each vector in a run of numbers. Only a last, short one has a mask."""
        whole = count & -self.lanes
        for offset in self.range(0, whole, self.lanes):
            yield offset, None
        with self.when(whole < count):
            yield whole, self.first_lanes(count - whole)

    def pieces(self, first: Term, last: Term, size: Term) -> Iterator[tuple[Term, Term, Term]]:
        """Cut a range at each multiple of `size`: the number of each piece, and its bounds within that piece."""
        number = self.variable(0)
        with self.when(first >= size):
            number.value = first // size
        with self.loop(lambda: number.value * size < last):
            start = number.value * size
            yield number.value, larger(first - start, 0), smaller(last - start, size)
            number.value += 1


@dataclass(frozen=True)
class Kernel:
    """A function that does items `first` to `last` of some work, with its other arguments in a table of words."""

    body: Callable[..., None]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        _, _, _, *rest = inspect.signature(self.body).parameters.values()
        return {parameter.name: parameter.annotation for parameter in rest}

    @property
    def name(self) -> str:
        return self.body.__name__

    def write(self, machine: Machine) -> str:
        code = Code(machine, self.name, 3)
        table, first, last = code.arguments
        elements = {Reals: code.real, Words: "i64"}
        words = [(table.pointer("i64")[place], kind) for place, kind in enumerate(self.parameters.values())]
        self.body(code, first, last, *(word if kind is Term else word.pointer(elements[kind]) for word, kind in words))
        return code.text()


KERNELS: list[Kernel] = []


def kernel(body: Callable[..., None]) -> Kernel:
    KERNELS.append(Kernel(body))
    return KERNELS[-1]
