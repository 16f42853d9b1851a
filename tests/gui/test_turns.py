from functools import partial

from gui.turns import Turns


def test_jobs_take_turns_and_a_newer_one_keeps_the_place_of_its_elder(qtbot, qapp):
    turns, done = Turns(qapp), []
    for name, job in (("a", "old a"), ("b", "b"), ("c", "c"), ("a", "new a")):
        turns.add(name, partial(done.append, job))
    turns.drop("b")
    assert not done
    qtbot.waitUntil(lambda: len(done) == 2)
    assert done == ["new a", "c"]
