"""Numbers, vectors and pointers in a kernel. Using an operator on one writes a line of LLVM's assembly language."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from engine.backends.cpu.kernels.code import Code

BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64}
REALS = ("float", "double")


def type_name(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def literal(number: float, element: str) -> str:
    if element not in REALS:
        return str(int(number))
    return "0x" + struct.pack(">d", np.float32(number) if element == "float" else number).hex()


def _operator(whole: str, real: str = "", *, swap: bool = False) -> Callable[[Term, Any], Term]:
    def apply(self: Term, other: Any) -> Term:
        a, b = alike(other, self) if swap else alike(self, other)
        op = real if a.element in REALS else whole
        return a.code.term("i1" if "cmp" in op else a.element, a.lanes, f"{op} {a}, {b.name}")

    return apply


class Term:
    """A number, or with `lanes` a vector. Division, remainder and `>>` treat integers as unsigned."""

    def __init__(self, code: Code, element: str, lanes: int, name: str) -> None:
        self.code, self.element, self.lanes, self.name = code, element, lanes, name

    @property
    def type(self) -> str:
        return type_name(self.element, self.lanes)

    @property
    def suffix(self) -> str:
        """The type as the names of LLVM's intrinsics spell it."""
        short = f"f{BITS[self.element]}" if self.element in REALS else self.element
        return f"v{self.lanes}{short}" if self.lanes else short

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the kernel runs: use Code.when or where")

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", swap=True)
    __floordiv__, __rfloordiv__ = _operator("udiv"), _operator("udiv", swap=True)
    __mod__, __rmod__ = _operator("urem"), _operator("urem", swap=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")
    __lt__, __le__ = _operator("icmp slt", "fcmp olt"), _operator("icmp sle", "fcmp ole")
    __gt__, __ge__ = _operator("icmp sgt", "fcmp ogt"), _operator("icmp sge", "fcmp oge")
    equals, differs = _operator("icmp eq", "fcmp oeq"), _operator("icmp ne", "fcmp une")

    def __invert__(self) -> Term:
        return self ^ -1

    def __neg__(self) -> Term:
        return self.code.term(self.element, self.lanes, f"fneg {self}") if self.element in REALS else 0 - self

    def __abs__(self) -> Term:
        return intrinsic("fabs", self)

    def __getitem__(self, lane: int) -> Term:
        return self.code.term(self.element, 0, f"extractelement {self}, i32 {lane}")

    def replace(self, lane: int, number: Term) -> Term:
        return self.code.term(self.element, self.lanes, f"insertelement {self}, {number}, i32 {lane}")

    def spread(self, lanes: int = 0) -> Term:
        """This number in every lane."""
        lanes = lanes or self.code.lanes
        first = Term(self.code, self.element, lanes, "poison").replace(0, self)
        return shuffle(first, first, [0] * lanes)

    def to(self, element: str) -> Term:
        """Converted to another type. Integers narrower than 32 bits count as unsigned."""
        if element == self.element:
            return self
        wider, unsigned = BITS[element] > BITS[self.element], BITS[self.element] < 32
        op = {
            (True, True): "fpext" if wider else "fptrunc",
            (True, False): "fptosi",
            (False, True): "uitofp" if unsigned else "sitofp",
            (False, False): ("zext" if unsigned else "sext") if wider else "trunc",
        }[self.element in REALS, element in REALS]
        return self.code.term(element, self.lanes, f"{op} {self} to {type_name(element, self.lanes)}")

    def bits_as(self, element: str) -> Term:
        return self.code.term(element, self.lanes, f"bitcast {self} to {type_name(element, self.lanes)}")

    def any(self) -> Term:
        return self.code.call("i1", 0, f"llvm.vector.reduce.or.{self.suffix}", self)

    def total(self) -> Term:
        """The sum of the lanes, by halves."""
        if self.lanes == 1:
            return self[0]
        half = self.lanes // 2
        return (shuffle(self, self, range(half)) + shuffle(self, self, range(half, self.lanes))).total()

    def pointer(self, element: str) -> Pointer:
        return Pointer(self.code.term("ptr", 0, f"inttoptr {self} to ptr"), element)


def alike(*operands: Any) -> list[Term]:
    """The operands in one type: Python's numbers become constants, and numbers beside a vector are spread."""
    model = max((operand for operand in operands if isinstance(operand, Term)), key=lambda term: term.lanes)
    terms = [x if isinstance(x, Term) else model.code.constant(x, model.element, model.lanes) for x in operands]
    return [term if term.lanes == model.lanes else term.spread(model.lanes) for term in terms]


def where(condition: Term, yes: Any, no: Any) -> Term:
    if not isinstance(yes, Term) and not isinstance(no, Term):
        yes = condition.code.constant(yes, "i64", condition.lanes)
    yes, no = alike(yes, no)
    return yes.code.term(yes.element, yes.lanes, f"select {condition}, {yes}, {no}")


def intrinsic(name: str, *operands: Any) -> Term:
    terms = alike(*operands)
    return terms[0].code.call(terms[0].element, terms[0].lanes, f"llvm.{name}.{terms[0].suffix}", *terms)


def multiply_add(a: Any, b: Any, c: Any) -> Term:
    return intrinsic("fmuladd", a, b, c)


def smaller(a: Any, b: Any) -> Term:
    """A NaN in `a` comes through, here and in `larger`."""
    return where(a > b, b, a)


def larger(a: Any, b: Any) -> Term:
    return where(a < b, b, a)


def shuffle(a: Term, b: Term, picks: Sequence[int]) -> Term:
    """Lane `i` is lane `picks[i]` of `a` followed by `b`."""
    return a.code.term(a.element, len(picks), f"shufflevector {a}, {b}, {a.code.listed(picks, 'i32')}")


def joined(vectors: list[Term]) -> Term:
    """One vector of all their lanes. Their number is a power of two."""
    if (half := len(vectors) // 2) == 0:
        return vectors[0]
    return shuffle(a := joined(vectors[:half]), joined(vectors[half:]), range(2 * a.lanes))


def lane_totals(vectors: list[Term]) -> Term:
    """Lane `i` is the sum of the lanes of vector `i`. Each round packs two vectors' partial sums into one."""
    lanes = vectors[0].lanes
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [shuffle(a, b, range(0, 2 * lanes, 2)) + shuffle(a, b, range(1, 2 * lanes, 2)) for a, b in pairs]
    return vectors[0]


class Pointer:
    """The address of numbers of one type. `+` and `[]` count in numbers."""

    def __init__(self, address: Term, element: str) -> None:
        self.address, self.element, self.code = address, element, address.code
        self._align = f"align {BITS[element] // 8}"

    def __str__(self) -> str:
        return str(self.address)

    def __add__(self, offset: Term | int) -> Pointer:
        offset = self.code.whole(offset)
        address = self.code.term("ptr", offset.lanes, f"getelementptr {self.element}, {self}, {offset}")
        return Pointer(address, self.element)

    def __getitem__(self, offset: Term | int) -> Term:
        return self.code.term(self.element, 0, f"load {self.element}, {self + offset}")

    def __setitem__(self, offset: Term | int, number: Term | float) -> None:
        number = number if isinstance(number, Term) else self.code.constant(number, self.element)
        self.code.line(f"store {number}, {self + offset}")

    def integer(self) -> Term:
        return self.code.term("i64", 0, f"ptrtoint {self} to i64")

    def load(self, mask: Term | None = None) -> Term:
        """A vector from here, or from each lane's own address. Lanes outside the mask are zero, and not read."""
        code = self.code
        zero = code.constant(0, self.element, code.lanes)
        if mask is None:
            return code.term(self.element, code.lanes, f"load {zero.type}, {self}, {self._align}")
        name = f"gather.{zero.suffix}.v{code.lanes}p0" if self.address.lanes else f"load.{zero.suffix}.p0"
        return code.call(self.element, code.lanes, f"llvm.masked.{name}", self.address, self._alignment(), mask, zero)

    def store(self, vector: Term, mask: Term | None = None) -> None:
        if mask is None:
            self.code.line(f"store {vector}, {self}, {self._align}")
        else:
            name = f"llvm.masked.store.{vector.suffix}.p0"
            self.code.call("void", 0, name, vector, self.address, self._alignment(), mask)

    def _alignment(self) -> Term:
        return self.code.constant(BITS[self.element] // 8, "i32")

    def prefetch(self) -> None:
        read, into_second_level, data = (self.code.constant(flag, "i32") for flag in (0, 2, 1))
        self.code.call("void", 0, "llvm.prefetch.p0", self.address, read, into_second_level, data)

    def acquire(self) -> Term:
        """Read a word that another thread writes, and with it all that the thread wrote before."""
        return self.code.term("i64", 0, f"load atomic i64, {self} acquire, align 8")

    def release(self, word: Term | int) -> None:
        self.code.line(f"store atomic {self.code.whole(word)}, {self} release, align 8")

    def fetch_add(self, amount: Term | int) -> Term:
        return self.code.term("i64", 0, f"atomicrmw add {self}, {self.code.whole(amount)} acq_rel")


class Reals(Pointer):
    """Marks a kernel's argument as the address of numbers of the machine's type."""


class Words(Pointer):
    """Marks a kernel's argument as the address of a table of 64-bit integers."""
