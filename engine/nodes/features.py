"""Features made by hand from the user's columns."""

import math
from collections import Counter
from itertools import combinations_with_replacement, pairwise

from engine.errors import UserError
from engine.ir.arithmetic import plus, times
from engine.ir.schema import shape_text
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Signal, Site
from engine.nodes.settings import setting, suggestion

MOST_TERMS = 100_000
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def term_name(powers: Counter[int], names: tuple[str, ...]) -> str:
    """Such as `area²·rooms`, from the power of each feature."""
    return "·".join(
        names[i] + (str(power).translate(_SUPERSCRIPTS) if power > 1 else "") for i, power in powers.items()
    )


def factors(below: list[tuple[int, ...]], terms: list[tuple[int, ...]]) -> tuple[list[int], list[int]]:
    """Each term is one of the degree below times one more feature: the places of both."""
    place_of = {term: place for place, term in enumerate(below)}
    return [place_of[term[:-1]] for term in terms], [term[-1] for term in terms]


def _row(site: Site) -> Signal:
    if len(site.shape) != 1:
        raise UserError(f"This needs a row of features, but gets a {shape_text(site.shape)} image: flatten it.")
    return site.inputs[0]


class Select(NodeType):
    """Passes on some of the columns, so that different parts of a net can read different inputs."""

    kind = "select"
    title = "Select"
    category = "Data"
    synonyms = ("columns", "pick", "slice", "split")
    headline = ("columns",)

    columns: list[str | int] = setting([], "Columns by name, or by place counting from 0. Empty means all.")

    def places(self, site: Site) -> list[int]:
        row, places = _row(site), []
        for column in self.columns:
            if isinstance(column, int):
                if not 0 <= column < row.size:
                    raise UserError(f"There is no column {column}: the places run from 0 to {row.size - 1}.")
                places.append(column)
            elif not row.names:
                raise UserError(f'These values have no names, so give "{column}" by its place, from 0.')
            elif column in row.columns:
                places += [place for place, source in enumerate(row.columns) if source == column]
            elif column in row.names:
                places.append(row.names.index(column))
            else:
                raise UserError(f'There is no column "{column}" here.{suggestion(column, row.columns)}')
        return places or list(range(row.size))

    def signal(self, site: Site) -> Signal:
        row, places = _row(site), self.places(site)
        if not row.names:
            return Signal((len(places),))
        names, columns = (tuple(texts[place] for place in places) for texts in (row.names, row.columns))
        return Signal((len(places),), names, columns)

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), places = inputs, self.places(site)

        def backward(dy: Value) -> Gradients:
            yield x, op.scatter(x.shape, dy, places)

        return op.take(x, places), backward


class Polynomial(NodeType):
    """The powers of each feature, so that a linear model after it can fit a curve."""

    kind = "polynomial"
    title = "Polynomial"
    category = "Data"
    formula = r"y = [x, x^2, \dots, x^d]"
    synonyms = ("powers", "features", "basis", "quadratic")
    headline = ("degree",)

    degree: int = setting(2, "The highest power.", ge=1, le=100)
    interactions: bool = setting(False, "Also multiply different features together.")

    def terms(self, site: Site) -> list[list[tuple[int, ...]]]:
        """For each degree, the features that each of its terms multiplies."""
        width, degrees = _row(site).size, range(1, self.degree + 1)
        count = math.comb(width + self.degree, width) - 1 if self.interactions else width * self.degree
        if count > MOST_TERMS:
            raise UserError(f"This would make more than {MOST_TERMS:,} features: lower the degree.")
        if self.interactions:
            return [list(combinations_with_replacement(range(width), degree)) for degree in degrees]
        return [[(feature,) * degree for feature in range(width)] for degree in degrees]

    def signal(self, site: Site) -> Signal:
        terms, known = [term for level in self.terms(site) for term in level], site.inputs[0].names
        names = tuple(term_name(Counter(term), known) for term in terms if known)
        return Signal((len(terms),), names, names)

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), terms = inputs, self.terms(site)
        levels, steps = [x], []
        for lower_terms, level_terms in pairwise(terms):
            stems, features = factors(lower_terms, level_terms)
            stem, feature = op.take(levels[-1], stems), op.take(x, features)
            steps.append((levels[-1].shape, stems, stem, features, feature))
            levels.append(op.map(times, stem, feature))

        def backward(dy: Value) -> Gradients:
            end = dy.size - levels[-1].size
            gradient = op.take(dy, range(end, dy.size))
            for below, stems, stem, features, feature in reversed(steps):
                yield x, op.scatter(x.shape, op.map(times, gradient, stem), features)
                own = op.take(dy, range(end - below[0], end))
                gradient = op.map(plus, own, op.scatter(below, op.map(times, gradient, feature), stems))
                end -= below[0]
            yield x, gradient

        return op.join(tuple(levels)), backward
