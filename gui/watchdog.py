"""Judges whether the trainer is stuck, and whether restarting it is worth another try."""

import math
import time

from engine.live.process import TrainerProcess

CRASH_LOOP_SECONDS = 20
CHECK_SECONDS = 1.0
STUCK_AFTER_CHECKS = 8
"""Counted rather than timed, so that a machine that wakes from sleep does not blame the trainer."""


class Watchdog:
    def __init__(self) -> None:
        self._next_check, self._standstills = time.monotonic() + CHECK_SECONDS, 0
        self._last_mishap, self._last_place = -math.inf, (0, -1)

    def heard(self) -> None:
        self._standstills = 0

    def finds_stuck(self, process: TrainerProcess, *, awaited: bool) -> bool:
        if time.monotonic() < self._next_check:
            return False
        self._next_check = time.monotonic() + CHECK_SECONDS
        self._standstills = self._standstills + 1 if process.at_a_standstill(awaited=awaited) else 0
        return self._standstills >= STUCK_AFTER_CHECKS

    def note_mishap(self, place: tuple[int, int], *, training: bool) -> bool:
        """Says whether it repeats the last. `place` is the run and step of the checkpoint that it leaves."""
        repeats = time.monotonic() - self._last_mishap < CRASH_LOOP_SECONDS or (training and place == self._last_place)
        self._last_mishap, self._last_place = time.monotonic(), place
        return repeats
