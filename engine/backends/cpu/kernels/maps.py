"""The kernel of each element-wise formula."""

from engine.backends.cpu.kernels.code import Code
from engine.backends.cpu.kernels.functions import algebra
from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.kernels.terms import Pointer, where
from engine.ir.formula import Formula


def write_map(machine: Machine, name: str, formula: Formula) -> str:
    """Each item is `lines` runs of `run` numbers. When `joined`, an item's one run continues into the next item's.

    The table holds lines, run and joined, and then four words for each operand and result: its address, its steps
    from item to item and from line to line, and its step along a run, which is 1, or 0 to broadcast.
    """
    code = Code(machine, name, 3)
    address, first, last = code.arguments
    table, count = address.pointer("i64"), len(formula.parameters)
    lines, joined = table[0], table[2] > 0
    run = where(joined, (last - first) * table[1], table[1])
    fields = [[table[3 + 4 * place + field] for field in range(4)] for place in range(count + len(formula.results))]
    for item in code.range(first, where(joined, first + 1, last)):
        for line in code.range(0, lines):
            starts = [
                base.pointer(code.real) + (item * by_item + line * by_line) for base, by_item, by_line, _ in fields
            ]
            sources = []
            for start, (*_, step) in zip(starts[:count], fields, strict=False):
                # A broadcast operand is read again and again from a vector of copies, so one loop serves all cases.
                copies = code.array(code.real, code.lanes)
                copies.store(start[0].spread())
                sources.append((Pointer(where(step > 0, start.address, copies.address), code.real), -step))
            for offset, mask in code.vectors(run):
                operands = [(source + (offset & moves)).load(mask) for source, moves in sources]
                for target, result in zip(starts[count:], formula.evaluate(algebra(code), *operands), strict=True):
                    (target + offset).store(result, mask)
    return code.text()
