"""The interpreter: it takes steps by calling the kernels that a table lists, and shares large stages among threads.

A table is `Header`'s words and then stages. A stage is a `StageHead` and then calls. A call is a `CallHead`, the
kernel's arguments, and a pair of words for each argument that is private to a thread: its place, and its bytes an item.

The calling thread leads. For a shared stage it gives each thread a ticket for a range of parts. Any thread may claim
from any ticket, its own first: data stays in one core's cache, and a thread that is off its core holds up nobody.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.kernels.terms import Pointer, Term, Words, smaller, where

Header = IntEnum(
    "Header",
    "ORDER STEP FIRST_ROW X X_TYPE Y Y_TYPE DATA_ROWS ROWS KNOBS KNOB_COUNT PRIVATE PRIVATE_BYTES END",
    start=0,
)
StageHead = IntEnum("StageHead", "WORDS ITEMS GRANULE BAND PARTS", start=0)
CallHead = IntEnum("CallHead", "KERNEL SCALE ARGUMENTS PRIVATES", start=0)

LINE = 16
"""Words that different threads write are this far apart, on cache lines of their own."""


class Board(IntEnum):
    """The words that a team of threads shares."""

    THREADS = 0
    YIELD = 1
    NAP = 2
    TABLE = 3
    RUNNING = 4
    GIVES_WAY = 5
    DONE = LINE
    TICKETS = 2 * LINE


MOST_ARGUMENTS = 256
SPINS = 200
"""A waiting thread looks this often before it starts to offer its core to others."""
LINGER = 600
"""After so many looks it takes naps, which let a thread that was pushed off its core take this one. If no run is going,
a worker goes to sleep instead."""
NAP_MICROSECONDS = 20


def array_data(array: Term, element: str) -> Pointer:
    """The numbers of the ndarray with this `id`, as `PyArray_DATA` finds them. Asking in Python takes a microsecond."""
    return array.pointer("i64")[object.__basicsize__ // 8].pointer(element)


def write_lead(machine: Machine) -> str:
    """lead(table, order, knobs, step, steps, board) returns 1, having done nothing, if a row is not in the data."""
    code = Code(machine, "lead", 6)
    address, order_array, knob_array, step, steps, board_address = code.arguments
    table, board = address.pointer("i64"), board_address.pointer("i64")
    order, knobs = array_data(order_array, "i64"), array_data(knob_array, "double")
    rows, knob_count = table[Header.ROWS], table[Header.KNOB_COUNT]
    for place in code.range(0, steps * rows):
        with code.when((order[place] < 0) | (order[place] >= table[Header.DATA_ROWS])):
            code.finish(1)
    do_items = _write_items(code)
    claim = _write_claim(code, do_items)
    shared = board_address > 0
    with code.when(shared):
        board[Board.TABLE] = address
    with _tiny_numbers_flushed(code):
        for index in code.range(0, steps):
            table[Header.ORDER], table[Header.STEP] = (order + index * rows).integer(), step + index
            for knob in code.range(0, knob_count):
                table[Header.KNOBS].pointer(code.real)[knob] = knobs[index * knob_count + knob].to(code.real)
            for place in _stages(code, table):
                stage = table + place
                for together in code.cases(shared & (stage[StageHead.PARTS] > 1), (0, 1)):
                    if together:
                        _share(code, board, place, stage[StageHead.PARTS], claim)
                    else:
                        code.invoke(do_items, stage, 0, stage[StageHead.ITEMS], table[Header.PRIVATE])
    return code.text()


def write_follow(machine: Machine) -> str:
    """follow(board, thread) works until no run has been going for a moment."""
    code = Code(machine, "follow", 2)
    board, thread = code.arguments[0].pointer("i64"), code.arguments[1]
    claim = _write_claim(code, _write_items(code))
    idle, unneeded = code.variable(0), code.variable(0)
    with _tiny_numbers_flushed(code), code.loop(lambda: unneeded.value < LINGER):
        for has_work in code.cases(_is_open((board + Board.TICKETS + thread * LINE).acquire()), (0, 1)):
            if has_work:
                code.invoke(claim, board, thread)
                idle.value = unneeded.value = code.whole(0)
            else:
                _wait(code, board, idle.value)
                idle.value += 1
                unneeded.value = where((board + Board.RUNNING).acquire() > 0, 0, unneeded.value + 1)
    return code.text()


@kernel
def run_slices(code: Code, first: Term, last: Term, tables: Words, order: Words, step: Words) -> None:
    """An item is a slice of the batch, with a table of its own that one thread runs."""
    do_items = _write_items(code)
    for number in code.range(first, last):
        table = tables[number].pointer("i64")
        table[Header.ORDER], table[Header.STEP] = order[0] + 8 * table[Header.FIRST_ROW], step[0]
        for place in _stages(code, table):
            code.invoke(do_items, table + place, 0, table[place + StageHead.ITEMS], table[Header.PRIVATE])


def _stages(code: Code, table: Pointer) -> Iterator[Term]:
    place = code.variable(len(Header))
    with code.loop(lambda: place.value < table[Header.END]):
        yield place.value
        place.value += table[place.value + StageHead.WORDS]


def _share(code: Code, board: Pointer, stage: Term, parts: Term, claim: Code) -> None:
    """A ticket holds the stage's place in the table, the end of its range of parts, and the next part, in one word."""
    threads, goal = smaller(board[Board.THREADS], parts), (board + Board.DONE).acquire() + parts
    for thread in code.range(0, threads):
        ticket = stage << 32 | (parts * (thread + 1) // threads) << 16 | parts * thread // threads
        (board + Board.TICKETS + thread * LINE).release(ticket)
    code.invoke(claim, board, 0)
    looks = code.variable(0)
    with code.loop(lambda: (board + Board.DONE).acquire() < goal):
        _wait(code, board, looks.value)
        looks.value += 1


def _is_open(ticket: Term) -> Term:
    return (ticket & 0xFFFF) < (ticket >> 16 & 0xFFFF)


def _wait(code: Code, board: Pointer, looks: Term) -> None:
    if code.machine.is_x86:
        code.call("void", 0, "llvm.x86.sse2.pause")
    with code.when(looks > SPINS):
        code.invoke(where(looks > LINGER, board[Board.NAP], board[Board.YIELD]), NAP_MICROSECONDS)


def _write_claim(parent: Code, do_items: Code) -> Code:
    code = parent.function("claim", 2)
    board, thread = code.arguments[0].pointer("i64"), code.arguments[1]
    threads, done = board[Board.THREADS], code.variable(0)
    for turn in code.range(thread, thread + threads):
        slot = board + Board.TICKETS + where(turn < threads, turn, turn - threads) * LINE
        with code.loop(lambda: _is_open(slot.acquire())):  # noqa: B023
            ticket = slot.fetch_add(1)
            with code.when(_is_open(ticket)):
                table = board[Board.TABLE].pointer("i64")
                stage, part = table + (ticket >> 32), ticket & 0xFFFF
                items, granule, parts = stage[StageHead.ITEMS], stage[StageHead.GRANULE], stage[StageHead.PARTS]
                granules = (items + granule - 1) // granule
                first, last = (smaller(granules * (part + end) // parts * granule, items) for end in (0, 1))
                code.invoke(do_items, stage, first, last, table[Header.PRIVATE] + thread * table[Header.PRIVATE_BYTES])
                done.value += 1
    with code.when(done.value > 0):
        (board + Board.DONE).fetch_add(done.value)
        with code.when(board[Board.GIVES_WAY] > 0):  # Here it holds no part, so nobody waits for it.
            code.invoke(board[Board.YIELD], 0)
    return code


def _write_items(parent: Code) -> Code:
    """Takes a band of items through all of a stage's calls before the next band, so that it stays in cache."""
    code = parent.function("items", 4)
    address, first, last, private = code.arguments
    stage, own = address.pointer("i64"), code.array("i64", MOST_ARGUMENTS)
    for start in code.range(first, last, stage[StageHead.BAND]):
        stop, at = smaller(start + stage[StageHead.BAND], last), code.variable(len(StageHead))
        with code.loop(lambda: at.value < stage[StageHead.WORDS]):  # noqa: B023
            call = stage + at.value
            count, privates, scale = call[CallHead.ARGUMENTS], call[CallHead.PRIVATES], call[CallHead.SCALE]
            arguments = call + len(CallHead)
            with code.when(privates > 0):
                for place in code.range(0, count):
                    own[place] = arguments[place]
                for pair in code.range(count, count + 2 * privates, 2):
                    own[arguments[pair]] += private - start * arguments[pair + 1]
            chosen = where(privates > 0, own.integer(), arguments.integer())
            code.invoke(call[CallHead.KERNEL], chosen, start * scale, stop * scale)
            at.value += len(CallHead) + count + 2 * privates
    return code


@contextmanager
def _tiny_numbers_flushed(code: Code) -> Iterator[None]:
    """On x86 a denormal number, such as an optimiser's fading memory, can cost a hundred cycles an operation."""
    if not code.machine.is_x86:
        yield
        return
    saved, flushing = code.array("i32", 1), code.array("i32", 1)
    code.call("void", 0, "llvm.x86.sse.stmxcsr", saved.address)
    flushing[0] = saved[0] | 0x8040
    code.call("void", 0, "llvm.x86.sse.ldmxcsr", flushing.address)
    yield
    code.call("void", 0, "llvm.x86.sse.ldmxcsr", saved.address)
