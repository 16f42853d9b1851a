import time

import pytest

from engine.data.progress import silent
from engine.data.threads import LONG, each


@pytest.mark.parametrize("rows", [1, LONG])
def test_results_come_in_order(rows):
    assert each(lambda item: time.sleep(item % 3 / 1e4) or -item, range(50), rows, "", silent) == list(
        range(0, -50, -1)
    )


def test_the_first_items_error_is_told_though_a_later_one_fails_sooner():
    def fail(item):
        time.sleep(0.05 * (item == 0))
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        each(fail, range(9), LONG, "", silent)


def test_a_cancellation_begins_nothing_more():
    begun = []

    def cancel(step, share):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        each(lambda item: begun.append(item) or time.sleep(0.001), range(10_000), LONG, "", cancel)
    so_far = len(begun)
    time.sleep(0.05)
    assert len(begun) < min(so_far + 4, 10_000)
