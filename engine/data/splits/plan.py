"""Which rows train, validate and test, and the folds of a cross-validation."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from xxhash import xxh3_128

from engine.data.choosing.select import Selection
from engine.data.erased import erased_rows
from engine.data.passes import row_hashes
from engine.data.progress import Progress
from engine.data.source import TEST, TRAIN, UNUSED, VALIDATION
from engine.data.splits import split, ties
from engine.data.splits.rounded import rounded_copies
from engine.data.threads import aside
from engine.data.words import count, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings

MIN_ROWS_TO_SPLIT = 10


@dataclass(frozen=True, eq=False)
class Plan:
    """Row numbers are those of the `Dataset` that the same settings give."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    groups: np.ndarray | None
    """Each row's `group`, as a number."""
    units: np.ndarray | None
    """For each row, the first of those that stay on one side with it: a group, joined with any copies of its rows."""
    strata: np.ndarray
    seed: int | None
    """None for an ordered split."""
    content: bytes
    """A digest of the rows and columns in use."""
    erased: np.ndarray
    """They keep their place in the split, so that erasing moves no other row."""
    notes: tuple[str, ...]

    def fingerprint(self, *sides: np.ndarray) -> str:
        digest = xxh3_128(self.content)
        for rows in sides:
            digest.update(np.ascontiguousarray(rows, "<i8").data)
            digest.update(b"\xff" * 8)
        return digest.hexdigest()[:16]

    def folds(self, number: int | Literal["loo"]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Training and validation rows for each fold, drawn from all rows but the test set."""
        rows = np.sort(np.concatenate([self.train, self.validation]))
        # Leave-one-out leaves out one row even if it has copies, as the textbook formula does.
        units = self.units if number != "loo" or self.groups is not None else None
        unit = np.arange(len(rows)) if units is None else np.unique(units[rows], return_inverse=True)[1]
        available = int(unit.max()) + 1
        total = available if number == "loo" else number
        if not 2 <= total <= available:
            what = count(available, "row" if self.groups is None else "group")
            raise UserError(f"{what} cannot be divided into {count(total, 'fold')}.")
        if total * len(rows) > 200_000_000:
            raise UserError(f"{total:,} folds of {len(rows):,} rows are too many: use 5 or 10 folds.")
        fold = unit if number == "loo" else split.deal(self.strata[rows], ties.among(units, rows), total, self.seed)
        return [(rows[fold != place], rows[fold == place]) for place in range(total)]

    def hold_out(self, rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Split `rows` in two by the same rules, such as to stop early inside a fold."""
        sides = split.draw(self.strata[rows], ties.among(self.units, rows), 0, share, self.seed)
        return rows[sides == TRAIN], rows[sides == VALIDATION]


def make_plan(selection: Selection, settings: DataSettings, progress: Progress) -> Plan:
    rows, notes = len(selection), list[str]()
    strata = split.strata_of(selection.target, rows)
    seed = settings.split_seed if settings.split == "random" else None
    hashes = selection.image_hashes
    if hashes is None:
        hashes = row_hashes([column.packed for column in selection.features], rows, progress)
    progress("Splitting", None)
    # Most data has neither copies nor groups nor a split of its own, so that split is drawn while copies are sought.
    usual = selection.group is None and selection.sides is None and settings.test + settings.validation < 1
    early = aside(partial(split.draw, strata, None, settings.test, settings.validation, seed), rows * usual)
    copies = None if selection.source.form == "generated" else ties.copies(hashes, selection.features)
    content = aside(partial(_content, selection, hashes), rows)
    groups = _groups(selection)
    units = ties.merge(groups, copies)
    if groups is not None and units is not None and copies is not None and ties.are_chained(groups, units):
        notes.append("Rows in different groups have the same features so often that this is taken for chance.")
        units, copies = ties.leaders(groups), None

    sides = np.full(rows, TRAIN, np.int8) if selection.sides is None else selection.sides.copy()
    _separate_given(sides, copies, groups, notes)
    if selection.source.test is not None and selection.features:
        _separate_rounded(selection, sides, notes)
    test = 0.0 if (sides == TEST).any() else settings.test
    validation = 0.0 if (sides == VALIDATION).any() else settings.validation
    if test + validation >= 1:
        raise UserError('"validation" and "test" together leave no rows to train on.')
    free = sides == TRAIN if selection.sides is not None else slice(None)
    if not (available := len(sides[free])):
        raise UserError(f"{selection.source.name} has no training rows that are not also in its test set.")
    if (test or validation) and available < MIN_ROWS_TO_SPLIT:
        notes.append(f"With only {count(available, 'row')}, there are too few to split: all of them train.")
    elif test or validation:
        if usual and units is None:
            drawn = early()
        else:
            drawn = split.draw(strata[free], ties.among(units, free), test, validation, seed)
        if any(share and side not in drawn for side, share in ((TEST, test), (VALIDATION, validation))):
            name = "different rows" if selection.group is None else f"groups in {quote(selection.group.name)}"
            advice = ': choose another "group", or none' * (selection.group is not None)
            raise UserError(f"There are too few {name} to keep some aside{advice}.")
        sides[free] = drawn
        if copies is not None:
            repeats = count(len(ties.followers(copies)), "row")
            notes.append(f"Copies stay on one side of the split: {repeats} with the same features as another.")
        if selection.group is not None and groups is not None:
            total = count(len(np.unique(groups[~selection.group.gaps])), "group")
            notes.append(f"The split keeps each {quote(selection.group.name)} on one side ({total}).")
        if seed is None and units is not None:
            notes += _out_of_order(drawn != TRAIN, groups is not None)

    if not settings.validation and (given := sides == VALIDATION).any():
        sides[given] = TRAIN
        _separate_given(sides, copies, groups, notes)
        notes.append(f'"validation" is 0, so the data\'s own {count(int(given.sum()), "validation row")} train too.')

    train_rows, validation_rows, test_rows = [np.flatnonzero(sides == s) for s in (TRAIN, VALIDATION, TEST)]
    erased, told = erased_rows(selection.features + selection.target, settings.erased or ())
    return Plan(train_rows, validation_rows, test_rows, groups, units, strata, seed, content(), erased, (*notes, *told))


def _out_of_order(held: np.ndarray, grouped: bool) -> list[str]:
    """An ordered split holds out the units that appear last, whose rows may stand anywhere."""
    if not (early := int(np.count_nonzero(held[: len(held) - np.count_nonzero(held)]))):
        return []
    cause = 'groups stay together: to test on later rows, choose no "group"' if grouped else "copies stay together"
    return [f"The split is ordered, yet training has {early:,} of the last rows, because {cause}."]


def _groups(selection: Selection) -> np.ndarray | None:
    if selection.group is None:
        return None
    # A row with no group is related to no other.
    groups, gaps = selection.group.stored.astype(np.int64), selection.group.gaps
    groups[gaps] = len(selection.group.labels) + np.arange(gaps.sum())
    return groups


def _separate_given(sides: np.ndarray, copies: np.ndarray | None, groups: np.ndarray | None, notes: list[str]) -> None:
    """Where the data comes already split, drop the training rows that would give its held-out rows away."""
    held = sides != TRAIN
    for numbering, relation in (copies, "a copy"), (groups, "a member of the same group"):
        if numbering is not None and held.any():
            leaking = (sides == TRAIN) & np.isin(numbering, numbering[held])
            if leaking.any():
                sides[leaking] = UNUSED
                total = count(int(leaking.sum()), "training row")
                notes.append(f"Left out {total} with {relation} in the test or validation set.")


def _separate_rounded(selection: Selection, sides: np.ndarray, notes: list[str]) -> None:
    columns, train = [column.packed for column in selection.features], np.flatnonzero(sides == TRAIN)
    if len(leaking := train[rounded_copies(columns, train, columns, np.flatnonzero(sides == TEST))]):
        sides[leaking] = UNUSED
        notes.append(f"Left out {count(len(leaking), 'training row')} with a rounded copy in the test set.")


def _content(selection: Selection, hashes: np.ndarray) -> bytes:
    columns = selection.features + selection.target
    described = [(column.name, column.kind, column.labels * (column.kind == "category")) for column in columns]
    shape = () if selection.images is None else selection.images.shape
    digest = xxh3_128(json.dumps([described, shape]).encode())
    digest.update(hashes.data)
    digest.update(row_hashes([column.packed for column in selection.target], len(hashes)).data)
    return digest.digest()
