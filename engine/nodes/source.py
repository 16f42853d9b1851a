"""The settings that say which data a graph reads, and how it is split and scaled."""

from typing import Annotated, Literal

from pydantic import Field

from engine.nodes.settings import Count, Settings, Size, setting

ColumnType = Literal["number", "category", "date", "identifier", "text"]
DecimalMark = Literal["auto", "point", "comma"]
DateOrder = Literal["auto", "day_first", "month_first"]
ImageShape = Annotated[list[Count], Field(min_length=2, max_length=3)]


class DataSettings(Settings):
    source: str = setting("spiral", "A built-in data set, a file or a folder.")
    test_source: str | None = setting(None, "A second file or folder that holds the test rows.")
    target: str | list[str] | None = setting(None, "The column or columns to predict.")
    features: list[str] | None = setting(None, "The columns to learn from. Empty means all that are usable.")
    group: str | None = setting(None, "Rows that share this column or folder stay on one side of a split.")
    validation: float = setting(0.3, "The share of rows kept aside to measure progress.", ge=0, lt=1)
    test: float = setting(0.0, "The share of rows kept aside for a final score.", ge=0, lt=1)
    split: Literal["random", "ordered"] = setting("random", "Draw the split at random, or take the last rows.")
    split_seed: int = setting(0, "Picks the random split.", ge=0, le=2**31 - 1)
    scale: Literal["auto", "standardize", "none"] = setting("auto", "How numbers are brought to a common range.")
    task: Literal["auto", "classes", "values"] = setting("auto", "Whether the target is classes or values.")
    channels: Literal["auto", "first", "last"] = setting("auto", "Where an array of images has its channels.")
    size: Size | None = setting(None, "Resize images to this many pixels.")
    samples: int = setting(500, "How many points to generate.", ge=1, le=10_000_000)
    noise: float = setting(0.1, "How far generated points scatter.", ge=0, le=10)
    classes: int | None = setting(None, "How many blobs (2 to 10) or spiral arms (2 to 5).", ge=2, le=10)
    ignore: list[str] | None = setting(None, "Columns to leave out.")
    types: dict[str, ColumnType] | None = setting(
        None, "Overrides the type of a column: number, category, date, identifier or text."
    )
    sheet: str | None = setting(None, "Which sheet of a workbook to read.")
    header: Literal["auto", "yes", "no"] = setting("auto", "Whether the table's first row names its columns.")
    skip_rows: int | None = setting(None, "How many lines stand above the table.", ge=0, le=1000)
    separator: Literal["auto", "comma", "semicolon", "tab", "bar", "space"] = setting(
        "auto", "What stands between the columns of a text file."
    )
    decimal: DecimalMark = setting("auto", "The decimal mark: 1.5 or 1,5.")
    date_order: DateOrder = setting("auto", "Whether 01/02/2024 is in February or in January.")
    encoding: str | None = setting(None, "The character set of a text file that is neither Unicode nor cp1252.")
    pixels: Literal["auto", "no"] | ImageShape = setting(
        "auto", "Read each row of a table as an image of [height, width] or [channels, height, width]."
    )
    color: Literal["auto", "grey", "rgb"] = setting("auto", "Read images as grey or in colour.")
    painted: list[list[float | str]] | None = setting(
        None, "Extra training points: each is its features, then its class or value."
    )
    erased: list[list[float | str]] | None = setting(
        None, "Points to leave out: each is its features, then its class or value."
    )
