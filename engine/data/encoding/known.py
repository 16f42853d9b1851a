"""What a trained model knows of a table that it is about to read. A few rows say too little about themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.data.choosing.roles import loose
from engine.data.encoding.encoder import Encoder


@dataclass(frozen=True)
class Known:
    names: frozenset[str] = frozenset()
    """Of the columns that it needs, if the training table had a header."""
    words: frozenset[str] = frozenset()
    """Its categories and classes."""
    codes: frozenset[str] = frozenset()
    """The columns whose numbers are to keep their spelling."""
    places: frozenset[int] = frozenset()
    """Likewise, by where an earlier reading of the same file found them."""

    @classmethod
    def of(cls, encoder: Encoder, group: str | None = None) -> "Known":
        names = [coding.name for coding in encoder.inputs if encoder.named]
        words = [word for coding in encoder.inputs + encoder.outputs for word in coding.categories]
        codes = [coding.name for coding in encoder.inputs + encoder.outputs if coding.kind == "category"]
        codes += filter(None, [encoder.identifier, group])
        return cls(frozenset(map(loose, names)), frozenset(words), frozenset(codes))

    def is_header(self, row: Sequence[str]) -> bool:
        return bool(self.names) and self.names <= set(map(loose, row))

    def is_data(self, row: Sequence[str]) -> bool:
        return 2 * sum(cell in self.words for cell in row) > len(row)


NOTHING = Known()
