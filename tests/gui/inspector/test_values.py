import pytest

from engine.errors import UserError
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.settings import describe
from engine.nodes.training import Training
from gui.inspector.values import presets, stepped, text_of, value_of

MODELS = {**NODE_TYPES, "training": Training}


def info(path):
    owner, name = path.split(".")
    return describe(MODELS[owner])[name]


@pytest.mark.parametrize(
    ("setting", "text", "value"),
    [
        ("training.learning_rate", " 3e-4 ", 0.0003),
        ("training.learning_rate", "0,001", 0.001),
        ("training.epochs", "10,000", 10_000),
        ("training.epochs", "1e3", 1000),
        ("training.batch_size", "All", "all"),
        ("training.patience", "off", None),
        ("input.validation", "20%", 0.2),
        ("input.target", "007", "007"),
        ("scale.offset", "−2", -2),
        ("conv.size", "3x5", [3, 5]),
        ("conv.size", "5", 5),
        ("affine.weight", "1 -1; 0.5, 2", [[1, -1], [0.5, 2]]),
        ("affine.weight", "[[1, 2]]", [[1, 2]]),
        ("softmax_loss.class_weight", '{"a": 2}', {"a": 2}),
    ],
)
def test_text_is_read_as_people_type_it(setting, text, value):
    assert repr(value_of(info(setting), text)) == repr(value)
    assert value_of(info(setting), text_of(info(setting), value)) == value


@pytest.mark.parametrize(("setting", "text"), [("scale.factor", "1,000"), ("affine.weight", "[1, 2")])
def test_doubtful_text_is_refused(setting, text):
    with pytest.raises(UserError):
        value_of(info(setting), text)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_mouse_reaches_only_valid_values(model):
    for name, about in describe(model).items():
        if "list" in about.kinds or not {"integer", "number"} & set(about.kinds):
            continue
        assert len(presets(about)) > 1, name
        values = presets(about)
        for up in (True, False):
            value = about.default
            for _ in range(60):
                values.append(value := stepped(about, value, up))
        for value in values:
            model.parse({name: value})


def test_steps_suit_the_setting():
    assert stepped(info("affine.units"), 4, True) == 5
    assert stepped(info("affine.units"), 32, True) == 48
    assert stepped(info("training.seed"), 41, True) == 42
    assert stepped(info("training.learning_rate"), 0.01, False) == 0.003
    assert stepped(info("conv.size"), [3, 5], True) == [4, 6]
