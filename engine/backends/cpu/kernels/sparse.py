"""A weight's gradient behind a rectifier, where half or more of the factors are zero and need not be multiplied."""

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.terms import Pointer, Reals, Term, multiply_add, smaller

DEPTH = 64
"""The rows of a pass: one bit each in a word that marks their nonzero factors."""
WIDEST = 8
"""In vectors: enough sums to hide the multiplier's latency, and a block of `x` that fits the first cache."""


@kernel
def sparse_outer(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    columns: Term,
    gradient: Reals,
    gradient_pitch: Term,
    x: Reals,
    x_pitch: Term,
    rows: Term,
    width: Term,
) -> None:
    """out[output, column] = Σ gradient[output, row] · x[row, column], in blocks `width` vectors wide."""
    for column in code.range(0, columns, width * code.lanes):
        vectors = smaller((columns - column + (code.lanes - 1)) // code.lanes, width)
        last_lanes = code.first_lanes(smaller(columns - column - (vectors - 1) * code.lanes, code.lanes))
        for top in code.range(0, rows, DEPTH):
            block = x + (top * x_pitch + column)
            present = code.whole(-1) >> (DEPTH - smaller(rows - top, DEPTH))
            for count in code.cases(vectors, range(1, WIDEST + 1)):
                masks = [None] * (count - 1) + [last_lanes]
                for output in code.range(first, last):
                    factors, results = gradient + (output * gradient_pitch + top), out + (output * columns + column)
                    sums = [code.variable(code.vector(0)) for _ in masks]
                    with code.when(top > 0):
                        for place, mask in enumerate(masks):
                            sums[place].value = (results + place * code.lanes).load(mask)
                    pending = code.variable(_nonzero(code, factors) & present)
                    with code.loop(lambda: pending.value.differs(0)):  # noqa: B023
                        row = code.call("i64", 0, "llvm.cttz.i64", pending.value, code.constant(1, "i1"))
                        factor, inputs = factors[row].spread(), block + row * x_pitch
                        for place, total in enumerate(sums):
                            total.value = multiply_add(factor, (inputs + place * code.lanes).load(), total.value)
                        pending.value &= pending.value - 1
                    for place, mask in enumerate(masks):
                        (results + place * code.lanes).store(sums[place].value, mask)


def _nonzero(code: Code, factors: Pointer) -> Term:
    """A bit for each of `DEPTH` factors. Like the product, it may read past their end."""
    numbers = code.term(code.real, DEPTH, f"load <{DEPTH} x {code.real}>, {factors}, align 4")
    return code.term("i64", 0, f"bitcast {numbers.differs(0)} to i64")
