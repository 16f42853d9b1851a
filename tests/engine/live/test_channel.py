from multiprocessing import Pipe
from queue import SimpleQueue

import numpy as np

from engine.live.channel import PIECE_BYTES, Channel
from tests.support.nets import assert_same_bits


def test_arrays_of_any_size_and_order_arrive_as_they_were_when_sent():
    ends, inbox = Pipe(), SimpleQueue()
    ours, _theirs = (Channel(end, inbox.put, lambda: None) for end in ends)
    large = np.random.default_rng(0).random((PIECE_BYTES // 8 + 1, 3))
    arrays = {"small": large[:5], "large": large, "columns": large.T, "strided": large[::2], "empty": large[:0]}
    wanted = {name: array.copy() for name, array in arrays.items()}
    ours.send(arrays, copy=True)
    large.fill(0)
    arrived = inbox.get(timeout=30).open()
    assert_same_bits(arrived, wanted)
    assert arrived["large"].flags.writeable
