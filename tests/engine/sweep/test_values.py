import pytest

from engine.errors import UserError
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.settings import describe
from engine.nodes.training import Training
from engine.sweep.values import parse_values, suggested_values, value_text

MODELS = {**NODE_TYPES, "training": Training}


def info_of(name):
    owner, setting = name.split(".")
    return describe(MODELS[owner])[setting]


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("polynomial.degree", "1,2, 3 ,", (1, 2, 3)),
        ("polynomial.degree", "1..4", (1, 2, 3, 4)),
        ("affine.units", "2..64:6:log", (2, 4, 8, 16, 32, 64)),
        ("affine.units", "1..3:9", (1, 2, 3)),
        ("affine.units", "1e2,auto", (100, "auto")),
        ("training.l2", "0, .5, 1e-3", (0, 0.5, 0.001)),
        ("training.l2", "0..1:3", (0.0, 0.5, 1.0)),
        ("training.l2", "1e-3..1:log", (0.001, 0.01, 0.1, 1.0)),
        ("training.optimizer", 'sgd,"adam"', ("sgd", "adam")),
        ("training.patience", "off,5", (None, 5)),
        ("training.shuffle", "True,false", (True, False)),
        ("input.scale", "none,auto", ("none", "auto")),
        ("conv.size", "3,[3, 5]", (3, [3, 5])),
        ("input.features", '["a,b"],["c","d"]', (["a,b"], ["c", "d"])),
    ],
)
def test_lists_and_ranges_are_read_as_people_type_them(name, text, values):
    assert repr(parse_values(text, info_of(name))) == repr(values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" , ", "at least one"),
        ("0,1, 0,2", "with a point"),
        ("0,01", "with a point"),
        ("0..1:4:log", "above zero"),
        ("0..1:999999", "1,000"),
        ("1..x", "not a range"),
        ("1e999", "too large"),
        ("0..1e999", "too large"),
    ],
)
def test_values_that_cannot_be_meant_are_refused_with_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_values(text, info_of("training.l2"))


@pytest.mark.parametrize("owner", MODELS)
def test_every_suggestion_reads_back_as_a_valid_value(owner):
    for info in describe(MODELS[owner]).values():
        offers = suggested_values(info, info.default)
        if len(offers) > 1:
            values = parse_values(", ".join(map(value_text, offers)), info)
            assert list(values) == offers
            for value in values:
                MODELS[owner].parse({info.name: value})
