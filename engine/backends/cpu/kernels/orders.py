"""Kernels that find the equal keys among a table's rows. An item is a row."""

from engine.backends.cpu.kernels.code import Code, Kernel
from engine.backends.cpu.kernels.terms import Term, Words, where
from engine.backends.passes import mixed


@Kernel
def number_keys(
    code: Code, first: Term, last: Term, out: Words, firsts: Words, keys: Words, table: Term, bits: Term
) -> None:
    """Numbers the different keys as they appear, notes the first row of each, and returns how many there are.

    The zeroed `table` has 2^bits slots, more than there are keys. A slot holds a number plus one.
    """
    slots, found = table.pointer("i32"), code.variable(0)
    for row in code.range(first, last):
        key = keys[row]
        # A small key is its own place, so that keys in order stay in the cache.
        home = where((key >> bits).equals(0), key, mixed(key) >> (64 - bits))
        slot, taken = code.variable(home), code.variable(code.constant(1, "i1"))
        with code.loop(lambda: taken.value):  # noqa: B023
            with code.when(slots[slot.value].equals(0)):
                firsts[found.value] = row
                found.value += 1
                slots[slot.value] = found.value.to("i32")
            out[row] = number = slots[slot.value].to("i64") - 1
            taken.value = keys[firsts[number]].differs(key)
            slot.value = (slot.value + 1) & ((code.whole(1) << bits) - 1)
    code.finish(found.value)


@Kernel
def find_suspects(code: Code, first: Term, last: Term, out: Words, hashes: Words, table: Term, bits: Term) -> None:
    """Lists the rows whose hashes share their first `bits` with another's, and returns how many there are.

    The zeroed `table` has two bits for each such beginning: seen, and seen again.
    """
    found = code.variable(0)
    for listing in False, True:
        for row in code.range(first, last):
            place = hashes[row] >> (64 - bits)
            byte, shift = table.pointer("i8") + (place >> 2), ((place & 3) * 2).to("i8")
            if listing:
                out[found.value] = row
                found.value += ((byte[0] >> shift >> 1) & 1).to("i64")
            else:
                byte[0] |= (((byte[0] >> shift) & 1) * 2 + 1) << shift
    code.finish(found.value)
