import pytest

from gui.document.offers import offers, search


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *((text, "affine") for text in ("dense", "Linear", "fully connected", "fully-connected", "aff", "afine")),
        *((text, "softmax_loss") for text in ("cross-entropy", "crossentropy", "cross", "softmax_loss")),
        ("MSE", "squared_loss"),
        ("softmax", "softmax"),
        ("max pool", "pool"),
        ("conv", "conv"),
        ("residual", "residual"),
        ("bn", "batch_norm"),
        ("log", "log"),
        ("loss", "softmax_loss"),
    ],
)
def test_the_first_match_is_what_people_mean(text, name):
    assert search(text)[0].name == name


def test_every_offer_is_found_first_by_its_own_title():
    assert all(search(offer.title)[0] == offer for offer in offers().values())


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("conv 6 5", {"filters": 6, "size": 5}),
        ("conv 4 1x7", {"filters": 4, "size": [1, 7]}),
        ("pool 3", {"size": 3}),
        ("dropout .2", {"rate": 0.2}),
        ("dense auto", {"units": "auto"}),
    ],
)
def test_numbers_after_the_name_fill_the_cards_settings(text, settings):
    assert search(text)[0].settings == settings
