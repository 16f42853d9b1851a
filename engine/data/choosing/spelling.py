"""Which columns of numbers have to keep their text, since they serve as codes: 007 is not 7, nor is 1.10 1.1.

A large text table is parsed straight to numbers, but for the columns that are `likely` to be codes. If one of the
others turns out to be used so, its text is `lost`, and the file is read again.
"""

from collections.abc import Sequence
from contextlib import suppress

from engine.data.choosing import guesses, roles
from engine.data.choosing.joining import counterpart
from engine.data.choosing.select import MAX_CLASSES
from engine.data.column import Column
from engine.data.encoding.known import Known
from engine.data.images.pixel_tables import FEWEST_PIXELS
from engine.data.source import Source
from engine.errors import UserError
from engine.nodes.source import DataSettings


def likely(
    name: str, header: Sequence[str], first: Sequence[Sequence[str]], settings: DataSettings, known: Known
) -> set[int]:
    """Their places, judged by the settings and the `first` rows. `header` has a name, or "", for each column."""
    targets = [settings.target] if isinstance(settings.target, str) else settings.target or []
    chosen = [column for column, kind in (settings.types or {}).items() if kind == "category"]
    named = {*targets * (len(targets) == 1), *chosen, *filter(None, [settings.group]), *known.codes}
    keys, places = set(map(roles.loose, named)), set(known.places)
    for place, title in enumerate(header):
        repeats = roles.ID_NAME.search(title) and len({tuple(row[place : place + 1]) for row in first}) <= roles.FEW
        if repeats or keys & {roles.loose(title), str(place + 1), f"column{place + 1}"}:
            places.add(place)
    if not targets and not known.names:
        places.add(max((place for place, title in enumerate(header) if title), default=len(header) - 1))
        if len(header) > FEWEST_PIXELS:
            places.add(0)
        if (best := guesses.best_named(name, header)) is not None:
            places.add(best)
    return places


def used_as_codes(source: Source, settings: DataSettings) -> list[Column]:
    """The categories, the group, and a target that could be classes. Wrong settings are reported elsewhere."""
    with suppress(UserError):
        targets = roles.named_targets(source, settings)
        group = settings.group and roles.find(source, settings.group, "group")
        assigned = roles.assign(source, settings, targets)
        codes = [role.column for role in assigned if role.type == "category" or role.column.name == group]
        label = source.by_name[targets[0]] if targets else source.columns[-1]
        if len(targets) < 2 and label.kind == "number" and len(guesses.some_values(label)) <= MAX_CLASSES:
            codes.append(label)
        return codes
    return []


def in_test_set(source: Source, test: Source, settings: DataSettings) -> list[Column]:
    return [other for column in used_as_codes(source, settings) if (other := counterpart(source, test, column.name))]


def lost(source: Source, codes: Sequence[Column]) -> frozenset[int]:
    """If any of these columns lacks its text, the places of them all."""
    columns = [source.by_name[column.name] for column in codes]
    if not any(column.kind == "number" and column.written is None for column in columns):
        return frozenset()
    return frozenset(source.places[column.name] for column in columns)
