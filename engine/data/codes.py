"""Numbers that serve as labels. 007 and 1.10 stay as they are written, while 1, 1.0 and 1,0 are one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.data.passes import numbered
from engine.data.words import number_text

if TYPE_CHECKING:
    import polars as pl

_PLAIN = re.compile(r"[+-]?([0-9]+)(?:\.([0-9]+))?")
_EXACT_DIGITS = 15
_TRUTHS: tuple[set[float | str], ...] = ({"true", "false"}, {"yes", "no"}, {"t", "f"}, {"y", "n"})
_TRUE = {"true", "yes", "t", "y", 1.0}
_WORDY = re.compile(r"[^\d\s.,'’eE+\-−()]")


def spelt(written: "pl.Series", numbers: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the labels, or −1 for NaN, and the labels in the order of their values."""
    places, firsts = numbered(written.hash().to_numpy())
    present = ~np.isnan(numbers[firsts])
    different, values = written.gather(firsts[present]), numbers[firsts[present]]
    are_whole = not np.any(values % 1)
    keys, spellings = [], defaultdict[tuple[float, str], set[str]](set)
    for cell, value in zip(different, values.tolist(), strict=True):
        code, spelling = _spelling(" ".join(cell.split()), value, are_whole)
        keys.append((value, code))
        spellings[value, code].add(spelling)
    place = {key: at for at, key in enumerate(sorted(spellings))}
    codes = np.full(len(firsts), -1, np.int32)
    codes[present] = [place[key] for key in keys]
    return codes.take(places), [min(spellings[key], key=lambda label: (len(label), label)) for key in place]


def _spelling(cell: str, value: float, are_whole: bool) -> tuple[str, str]:
    """What tells a cell from others of its value, and its label."""
    if not (plain := _PLAIN.fullmatch(pointed := cell.replace(",", "."))) or float(pointed) != value:
        return "", cell if _WORDY.search(cell) else number_text(value)
    whole, fraction = plain[1], plain[2] or ""
    if not fraction.strip("0"):
        # Programs add .0 to a column of whole numbers.
        fraction, pointed = "", pointed.partition(".")[0] if are_whole else pointed
    is_code = (len(whole) > 1 and whole[0] == "0") or len(whole) > _EXACT_DIGITS or fraction.endswith("0")
    return f"{whole}.{fraction}" if is_code else "", pointed if value or is_code else pointed.lstrip("-")


def matches(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """Our label for each of theirs that is ours in another spelling. Another program may write true as 1, yes or t."""
    known, found = by_likeness(ours), dict[str, str]()
    if {label.casefold() for label in ours} in _TRUTHS:
        truths = {known[word][0]: word in _TRUE for word in map(str, known)}
        if (written := set(by_likeness(theirs))) <= {0.0, 1.0}.union(*_TRUTHS):
            known = {key: [label for label in truths if truths[label] == (key in _TRUE)] for key in written}
    for key, labels in by_likeness(theirs).items():
        if len(known.get(key, ())) == 1:
            found |= dict.fromkeys(labels, known[key][0])
    return found


def by_likeness(labels: Sequence[str]) -> dict[float | str, list[str]]:
    """Puts 07 with 7, under their value, and Cat with cat."""
    found = defaultdict[float | str, list[str]](list)
    for label in labels:
        is_number = (plain := _PLAIN.fullmatch(label)) and len(plain[1]) <= _EXACT_DIGITS
        found[float(label) if is_number else label.casefold()].append(label)
    return found
