"""Giving a type to a column of cells: numbers, dates or categories."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from engine.data.column import LOSES_DIGITS, NA, Column, Doubt, Kind
from engine.data.passes import numbered
from engine.data.progress import Progress
from engine.data.tables.categories import MOST_RESPELT, Varied, categories, coded, places_in
from engine.data.tables.cells import MISSING, NO_NUMBER, Cells, Conventions
from engine.data.tables.dates import DATE_LIKE, FIRST_YEAR, SHORT_YEAR, read_dates
from engine.data.tables.numerals import (
    CLOCK,
    FEW_STRAYS,
    NUMBER_LIKE,
    SAMPLE,
    is_machine_made,
    read_numbers,
    sure_numbers,
    trimmed,
)
from engine.data.threads import each
from engine.data.units import SIGNS, commonest, unit_note, units_in, without_unit
from engine.data.words import count, names, quote

_PROBE = 20_000
"""So many cells show whether a column repeats its values."""
_FEW = 10
_DASH = r"^\s*[-–—]\s*$"
_ACCOUNTING_ZERO = f"^([{SIGNS}] *-|- *[{SIGNS}])$"
_SHAPES: dict[Kind, str] = {"number": NUMBER_LIKE, "date": DATE_LIKE}


def type_columns(
    named: Mapping[str, Cells], conventions: Conventions, notes: list[str], progress: Progress
) -> list[Column]:
    own_notes = {name: list[str]() for name in named}

    def typed(name: str) -> Column:
        cells = named[name]
        if cells.numbers is not None:
            column = _of_numbers(name, cells)
        elif (numbers := sure_numbers(cells.text, conventions)) is not None:
            column = replace(_of_numbers(name, numbers), written=cells.text)
        else:
            column = _of_text(cells.text.alias(name), cells.coded, conventions, own_notes[name])
        if column.kind == "number" and column.present < len(column) and (dashes := len(cells.matching(_DASH))):
            told = f"{quote(name)} has a dash in {count(dashes, 'cell')}, taken as missing"
            own_notes[name].append(f"{told}: if it stands for zero, write 0.")
        return column

    columns = each(typed, list(named), len(next(iter(named.values()))), "Reading the columns", progress)
    notes += [note for found in own_notes.values() for note in found]
    return [_settled(column, conventions) for column in columns]


def _settled(column: Column, conventions: Conventions) -> Column:
    if column.doubt and (choice := conventions.choice(list(column.doubt.readings))):
        return replace(column, numbers=column.doubt.readings[choice], doubt=None)
    return column


def reread(column: Column, kind: Kind) -> Column:
    """A column as numbers or dates, whatever it looked like."""
    if column.kind == "date":
        return replace(column, kind=kind)
    labelled = column.as_category()
    text = pl.Series(column.name, [*labelled.labels, None], pl.String)
    unit = commonest(units_in(_sample(text, labelled.stored, text.is_not_null()), True)) if kind == "number" else ""
    return _parsed(text, labelled.stored, kind, Conventions(), unit)


def _of_numbers(name: str, cells: Cells) -> Column:
    if cells.kind == "category":
        flags = Column.of_numbers(name, cells.parsed, finite=cells.finite).as_category()
        return replace(flags, labels=tuple(("false", "true")[int(label)] for label in flags.labels))
    column = Column.of_numbers(name, cells.parsed, cells.kind, cells.finite)
    if not len(cells.text) or cells.text.is_in(NO_NUMBER).all():
        return column
    words = trimmed(cells.text)
    is_stray = ~words.is_in(NO_NUMBER)
    places, labels = coded(words.filter(is_stray))
    codes = np.full(len(column), -1, np.int32) if column.codes is None else column.codes
    codes[cells.rows[is_stray.to_numpy()]] = len(column.labels) + places
    return replace(column, codes=codes, labels=column.labels + labels)


def _of_text(cells: pl.Series, as_codes: pl.Series | None, conventions: Conventions, notes: list[str]) -> Column:
    text, places = _without_repeats(cells, as_codes)
    text = trimmed(text)
    is_present = ~text.is_in(NO_NUMBER).fill_null(True)
    present = text.filter(is_present)
    sample = _sample(text, places, is_present).str.normalize("NFKC")
    units = units_in(sample)
    unit = commonest(units)
    if unit not in SIGNS and units[unit] >= (1 - FEW_STRAYS) * units.total():
        column = _parsed(text, places, "number", conventions, unit)
        # Among a few values, such as 1 day and 2 days, 1 week is no slip.
        if not len(column.strays) or (len(column.strays) <= FEW_STRAYS * len(column) and column.distinct > _FEW):
            notes.append(unit_note(cells.name, unit))
            return replace(column, written=cells)
    if times := _of_times(cells, text, places, sample, conventions, notes):
        return times
    if year_first := _has_short_year_first(sample):
        notes.append(f"{quote(cells.name)} seems to hold dates with the year first: give its years four digits.")
    for kind, pattern in _SHAPES.items():
        if not year_first and sample.str.contains(f"^({pattern})$").sum() >= 0.1 * len(sample):
            column = _parsed(text, places, kind, conventions, unit if kind == "number" and unit in SIGNS else "")
            fits = _holds(column) and not _blurs(column)
            if fits and (len(present) or text.filter(~text.is_in(MISSING)).n_unique() < 2):
                notes += _assumptions(cells.name, kind, present)
                return replace(column, written=cells)
    if not units[""] and 1 < len(units) <= _FEW < sample.n_unique():
        notes.append(f"{quote(cells.name)} is not read as numbers, because it mixes {names(sorted(units), 3)}.")
    if len(present) > _PROBE and present.head(_PROBE).n_unique() > 2 * MOST_RESPELT and isinstance(places, slice):
        return Varied(text)
    column = categories(text, places, notes)
    return replace(column, written=cells) if (text == NA).any() else column


def _of_times(
    cells: pl.Series,
    text: pl.Series,
    places: np.ndarray | slice,
    sample: pl.Series,
    conventions: Conventions,
    notes: list[str],
) -> Column | None:
    """Lap times under a minute are written as plain seconds."""
    clocks, name = sample.str.contains(f"^{CLOCK}$"), quote(cells.name)
    laps = sample.str.contains(r"^\d+:\d\d[.,]").any()
    timed = clocks | sample.str.contains(r"^\d\d?[.,]\d+$") if laps else clocks
    if not clocks.any() or timed.sum() < (1 - FEW_STRAYS) * len(sample) or sample.n_unique() <= _FEW:
        return None
    if not _holds(column := _parsed(text, places, "number", conventions, "")):
        notes.append(f"{name} is not read as times, because some may be minutes or hours: write them all like 0:31:49.")
        return None
    notes.append(f"The times in {name} are counted in seconds{', with 1:30 as an hour and a half' * (not laps)}.")
    return replace(column, written=cells)


def _has_short_year_first(sample: pl.Series) -> bool:
    """In 21/08/01, 19/03/27 and so on, the last parts run over a month's days while the first ones keep to a few."""
    parts = sample.str.extract_groups(r"^(\d\d)[-/.]\d\d?[-/.](\d\d)(?: |$)").struct.unnest().drop_nulls()
    if len(parts) < 0.9 * len(sample) or not len(parts):
        return False
    firsts, lasts = (set(part) for part in parts.cast(pl.Int8, strict=False).drop_nulls())
    are_days = len(lasts) > 20 and min(lasts) >= 1 and 28 <= max(lasts) <= 31
    return are_days and max(firsts) > 12 and (len(firsts) < len(lasts) - 5 or not 1 <= min(firsts) <= max(firsts) <= 31)


def _assumptions(name: str, kind: Kind, cells: pl.Series) -> list[str]:
    if kind == "date" and cells.head(SAMPLE).str.contains(SHORT_YEAR).any():
        span = f"{FIRST_YEAR} to {FIRST_YEAR + 99}"
        return [f"{quote(name)} has years of two digits, which are taken to come last and read as {span}."]
    if kind == "number" and cells.str.ends_with("%").any() and (bare := cells.str.contains("[1-9][0.,]*$")).any():
        example = quote(cells.filter(bare)[0])
        return [f"{quote(name)} has cells without the others' %, such as {example}: they are read to match in size."]
    return []


def _without_repeats(cells: pl.Series, as_codes: pl.Series | None) -> tuple[pl.Series, np.ndarray | slice]:
    """`text` and `places` such that `text[places]` is the cells. A long column of few values is then parsed quickly."""
    if len(cells) <= _PROBE or cells.gather_every(len(cells) // _PROBE).n_unique() > 0.8 * _PROBE:
        return cells, slice(None)
    if as_codes is not None:
        places, firsts = numbered(as_codes.to_physical().cast(pl.Int64).fill_null(-1).to_numpy())
        return cells.gather(firsts), places
    # The first cells mostly hold every value, which spares a pass over all of them.
    different = cells.head(_PROBE).unique(maintain_order=True).drop_nulls()
    if np.count_nonzero((places := places_in(different, cells)) < 0) > cells.null_count():
        places = places_in(different := cells.unique(maintain_order=True).drop_nulls(), cells)
    return different.extend_constant(None, 1), places


def _sample(text: pl.Series, places: np.ndarray | slice, is_present: pl.Series) -> pl.Series:
    """Cells that are no gaps, from all over the column."""
    if isinstance(places, slice):
        present = text.filter(is_present)
        return present.gather_every(len(present) // SAMPLE + 1)
    wanted = is_present.to_numpy()
    some = places[:: len(places) // (4 * SAMPLE) + 1]
    if len(some := some[wanted[some]]) < SAMPLE:
        some = places[wanted[places]]
    return text.gather(some[:: len(some) // SAMPLE + 1])


def _holds(column: Column) -> bool:
    """Whether the cells that are not of the column's type are slips, rather than signs of categories."""
    if not len(strays := column.strays):
        return True
    assert column.codes is not None
    values = column.stored[~column.gaps]
    share = len(strays) / (len(strays) + len(values))
    if (len(strays) == 1 and len(values) >= 2) or share <= FEW_STRAYS:
        return True
    if len(np.unique(values)) <= _FEW and (share > 0.5 or not np.any(values % 1)):
        return False
    return share <= 0.2 or len(np.unique(column.codes[strays])) <= 3


def _blurs(column: Column) -> bool:
    """Whether they are codes so long and so close that floats cannot tell them apart."""
    return bool(column.labels) and (np.abs(column.stored) > 2**53).any() and 2 * column.distinct <= len(column.labels)


def _parsed(cells: pl.Series, places: np.ndarray | slice, kind: Kind, conventions: Conventions, unit: str) -> Column:
    """The column whose cells are `cells[places]`."""
    text = cells.str.normalize("NFKC") if cells.str.contains(r"[^\x00-\x7f]").any() else cells
    if kind == "number" and text.str.contains(_ACCOUNTING_ZERO).any():
        text = text.str.replace(_ACCOUNTING_ZERO, "0")
    if unit:
        text = without_unit(text, unit)
    if kind == "date":
        readings, setting = read_dates(text), '"date_order" to "day_first" or "month_first"'
    else:
        readings, setting = read_numbers(text), '"decimal" to "point" or "comma"'
    (first, ours), (second, theirs) = readings.items()
    alone = {first: np.isnan(theirs) > np.isnan(ours), second: np.isnan(ours) > np.isnan(theirs)}
    proved = [option for option, rows in alone.items() if rows.any()]
    conventions.proved.update(proved)
    # A cell that only one convention can read needs no choice.
    readings = {first: np.where(alone[second], theirs, ours), second: np.where(alone[first], ours, theirs)}
    differ = np.flatnonzero(np.abs(ours - theirs) > 0)
    chosen, doubt = proved[0] if len(proved) == 1 else first, None
    if len(differ) and len(proved) != 1 and not (kind == "number" and is_machine_made(text, conventions)):
        example = cells[int(differ[0])]
        message = f"The {kind} {quote(example)} in {quote(cells.name)} can be read in two ways: set {setting}."
        doubt = Doubt(message, {option: numbers[places] for option, numbers in readings.items()}, example)
    numbers = readings[chosen]
    keep = pl.Series(np.isnan(numbers)) & ~cells.is_in(NO_NUMBER) | cells.str.contains(LOSES_DIGITS)
    if not keep.any():
        return Column(cells.name, kind, numbers[places], doubt=doubt, unit=unit)
    codes, labels = coded(pl.select(pl.when(keep).then(cells)).to_series())
    return Column(cells.name, kind, numbers[places], codes[places], labels, doubt, unit=unit)
