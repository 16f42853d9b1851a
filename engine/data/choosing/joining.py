"""Putting a separate test set's rows below those of the source."""

import numpy as np

from engine.data.choosing import roles
from engine.data.codes import by_likeness, matches
from engine.data.column import Column
from engine.data.source import TEST, TRAIN, Source
from engine.errors import UserError
from engine.ir.schema import shape_text


def counterpart(source: Source, test: Source, name: str) -> Column | None:
    """The test set's column for one of the source's: by name, or by position where either has no names."""
    if not (source.has_header and test.has_header) and len(test.columns) == len(source.columns):
        return test.columns[list(source.by_name).index(name)]
    alike = [column for column in test.columns if roles.loose(column.name) == roles.loose(name)]
    return test.by_name.get(name, alike[0]) if test.has_header and alike else None


def joined(parts: list[Column]) -> Column:
    """The test set's 7 is the source's 007, as when a spreadsheet has saved one file."""
    if len(parts) == 1:
        return parts[0]
    first, second = parts
    if first.kind != "category":
        return Column(first.name, first.kind, np.concatenate([first.stored, second.stored]), unit=first.unit)
    ours, theirs = by_likeness(first.labels), by_likeness(second.labels)
    respelt = matches(first.labels, [alike[0] for alike in theirs.values() if len(alike) == 1])
    renamed = [respelt.get(label, label) for label in second.labels]
    labels, numbers = list(dict.fromkeys([*first.labels, *renamed])), None
    if first.numbers is not None and second.numbers is not None:
        numbers = np.concatenate([first.numbers, second.numbers])
        if all(isinstance(key, float) for key in (*ours, *theirs)):
            labels.sort(key=float)
    place = {label: code for code, label in enumerate(labels)}
    codes = [
        np.array([*(place[label] for label in own), -1], np.int32)[column.stored]
        for own, column in ((first.labels, first), (renamed, second))
    ]
    return Column(first.name, "category", numbers, np.concatenate(codes), tuple(labels))


def joined_images(source: Source) -> tuple[np.ndarray | None, np.ndarray | None]:
    test = source.test
    if test is not None and (test.images is None) != (source.images is None):
        raise UserError(f"One of {source.name} and its test set, {test.name}, is images and the other is not.")
    if source.images is None:
        return None, None
    if test is None or test.images is None:
        return source.images, source.image_hashes
    ours, theirs = [f"{shape_text(part.shape[1:])} {part.dtype}" for part in (source.images, test.images)]
    if ours != theirs:
        raise UserError(f"The images in {source.name} are {ours}, but those in {test.name} are {theirs}.")
    return np.concatenate([source.images, test.images]), np.append(source.image_hashes, test.image_hashes)


def joined_sides(source: Source) -> np.ndarray | None:
    if source.test is None:
        return source.sides
    own = np.full(len(source), TRAIN, np.int8) if source.sides is None else source.sides
    return np.concatenate([own, np.full(len(source.test), TEST, np.int8)])
