"""The labels and the split that the folders and names of pictures give."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data.column import Column
from engine.data.source import TEST, TRAIN, VALIDATION
from engine.data.words import count, names, some

_SIDES = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SIDES |= dict.fromkeys(["val", "valid", "validation", "dev"], VALIDATION)
_SIDE_WORD = re.compile(f"({'|'.join(_SIDES)})(?:set|data|images?)?")
_NAME_PARTS = 8
_BREAK = re.compile(r"[\s_.\-]+")
_NUMBERED = re.compile(r"([^\W\d_]+)\(?(\d+)\)?")
_COUNTERS = re.compile(r"^[\d\s_.\-()#]+|[\d\s_.\-()#]+$")


def label_columns(files: Sequence[str], notes: list[str]) -> tuple[tuple[Column, ...], np.ndarray | None]:
    """The columns `folder`, `subfolder`, `name_1`… and `name`, and each file's side if the folders give one."""
    folders = [file.split("/")[:-1] for file in files]
    # An unpacked archive often wraps everything in one more folder.
    while all(len(path) > 1 and path[0] == folders[0][0] for path in folders):
        folders = [path[1:] for path in folders]
    folders, sides = _split(folders, notes)
    if sides is None and all(len(path) > 1 and _side(path[1]) for path in folders):  # cat/train, cat/test, dog/train…
        below, sides = _split([[path[1], path[0], *path[2:]] for path in folders], notes)
        folders = folders if sides is None else below
    stems = [file.rpartition("/")[2].rpartition(".")[0].strip("_- ") for file in files]
    parts = [_parts(stem) for stem in stems]
    by_folder = {"folder": _at(folders, 0), "subfolder": _at(folders, 1)}
    by_part = {f"name_{place + 1}": _at(parts, place) for place in range(min(_NAME_PARTS, max(map(len, parts))))}
    whole = {"name": [_COUNTERS.sub("", stem) for stem in stems]}
    # The first column that could be the classes is suggested, and a part cannot hold both pug and great_dane.
    uneven = len({len(_BREAK.split(name)) for name in set(whole["name"])}) > 1
    columns = []
    for name, values in (by_folder | (whole | by_part if uneven else by_part | whole)).items():
        values = values if name in by_folder else _without_test_numbers(values, sides)
        column = Column.of_labels(name, values)
        if respelt := _respellings(column, sides, words_merge=name not in by_folder):
            column = Column.of_labels(name, [respelt.get(value, value) for value in values])
            changes = some([f"{old} as {new}" for old, new in respelt.items()], 3)
            notes.append(f'Other spellings in "{name}" are merged: {changes}.')
        if column.labels and all(label.isdecimal() for label in column.labels):
            column = replace(column, numbers=np.array([*map(float, column.labels), np.nan])[column.stored])
        if column.labels or name == "name_1":
            columns.append(column)
    return tuple(columns), sides


def _without_test_numbers(values: list[str], sides: np.ndarray | None) -> list[str]:
    """A competition's test images are only numbered: test/1.jpg beside train/cat.1.jpg has no class."""
    if sides is None:
        return values
    pairs = list(zip(values, (sides == TEST).tolist(), strict=True))
    numbered = all(value.isdecimal() == is_test for value, is_test in pairs)
    return ["" if is_test else value for value, is_test in pairs] if numbered else values


def _at(paths: Sequence[Sequence[str]], place: int) -> list[str]:
    return [path[place] if place < len(path) else "" for path in paths]


def _parts(stem: str) -> Sequence[str]:
    """A name that is only a word and a number, such as cat12, has those two parts."""
    return found.groups() if (found := _NUMBERED.fullmatch(stem)) else _BREAK.split(stem)


def _side(folder: str) -> tuple[int, str] | None:
    """The side that a name such as seg_train or TestSet gives, and the rest of the name."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder).lower())
    found = {word: match[1] for word in words if (match := _SIDE_WORD.fullmatch(word))}
    sides = {_SIDES[word] for word in found.values()}
    return (sides.pop(), " ".join(word for word in words if word not in found)) if len(sides) == 1 else None


def _split(folders: list[list[str]], notes: list[str]) -> tuple[list[list[str]], np.ndarray | None]:
    """The folders below those that name a side, and each file's side."""
    tops = {top: _side(top) for top in sorted({path[0] for path in folders if path})}
    named = {top: side for top, side in tops.items() if side}
    given = {side for side, _ in named.values()}
    # Classes may be called train_station and test_tube, or train, test and car. Those have no folders inside.
    has_classes = any(len(path) > 1 and path[0] in named for path in folders)
    alike = len(named) == len(tops) and len({rest for _, rest in named.values()}) == 1
    if TRAIN not in given or not (alike or (has_classes and len(given) > 1)) or len(named) < 2:
        return folders, None
    sides = np.array([named[path[0]][0] if path and path[0] in named else TRAIN for path in folders], np.int8)
    if others := [top for top in tops if top not in named]:
        total = count(sum(path[0] not in named for path in folders if path), "image")
        notes.append(f"The {total} in {names(others)}, beside {names(list(named))}, have no class.")
    # Unpacking each side's own archive gives seg_train/seg_train/….
    return [path[1 + (path[1:2] == path[:1]) :] if path and path[0] in named else [] for path in folders], sides


def _respellings(column: Column, sides: np.ndarray | None, words_merge: bool) -> dict[str, str]:
    """Maps test/Cat to train/cat. Folders that stand side by side stay apart, as do the letters a and A in names."""
    spellings = defaultdict[str, list[int]](list)
    for code, label in enumerate(column.labels):
        spellings[label.casefold()].append(code)
    if len(spellings) == len(column.labels):
        return {}
    counts = np.zeros((len(column.labels) + 1, TEST + 1), np.int64)
    np.add.at(counts, (column.stored, np.full(len(column), TRAIN) if sides is None else sides), 1)
    respelt: dict[str, str] = {}
    for word, codes in spellings.items():
        if (words_merge and len(word) > 2) or np.count_nonzero(counts[codes], axis=0).max() == 1:
            usual = max(codes, key=lambda code: counts[code].tolist())
            respelt |= {column.labels[code]: column.labels[usual] for code in codes if code != usual}
    return respelt
