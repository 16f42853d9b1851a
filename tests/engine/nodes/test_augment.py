import numpy as np
import pytest

from engine.errors import UserError
from tests.support.nets import BACKENDS, chain, dataset_of, one_pass, start

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
PICTURE = np.arange(1.0, 61).reshape(2, 5, 6)
RAMPS = np.indices((21, 21)) - 10.0
"""Each pixel holds its own place, so an augmented copy shows where it was read from."""


def augmented(backend, image, rows=300, **settings):
    x = np.tile(image, (rows, 1, 1, 1))
    run = start(chain({"augment": ("augment", settings)}), dataset_of(x), backend)
    return one_pass(run).values["augment", "out"], run.network.predict(x[:1])[0]


def distinct(images):
    return {tuple(image.ravel().tolist()) for image in images}


def test_flip_mirrors_half_of_the_images(backend):
    images, predicted = augmented(backend, PICTURE, flip=True)
    assert distinct(images) == distinct([PICTURE, PICTURE[..., ::-1]])
    assert (images == PICTURE).all(axis=(1, 2, 3)).mean() == pytest.approx(0.5, abs=0.1)
    assert (predicted == PICTURE).all()


def test_shift_moves_by_whole_pixels_and_fills_with_zeros(backend):
    padded = np.pad(PICTURE, ((0, 0), (1, 1), (1, 1)))
    wanted = [padded[:, i : i + 5, j : j + 6] for i in range(3) for j in range(3)]
    assert distinct(augmented(backend, PICTURE, shift=1)[0]) == distinct(wanted)


def test_crop_is_anywhere_in_training_and_central_in_prediction(backend):
    images, predicted = augmented(backend, PICTURE, crop=[3, 2])
    assert distinct(images) == distinct(PICTURE[:, i : i + 3, j : j + 2] for i in range(3) for j in range(5))
    assert (predicted == PICTURE[:, 1:4, 2:4]).all()


def test_rotate_and_zoom_keep_shapes_and_fill_their_ranges(backend):
    images, predicted = augmented(backend, RAMPS, rotate=30, zoom=0.2)
    read_from = images[:, 1] + 1j * images[:, 0]
    factors = read_from[:, 10, 11]
    inner = (RAMPS[1] + 1j * RAMPS[0])[7:14, 7:14]
    np.testing.assert_allclose(read_from[:, 7:14, 7:14], factors[:, None, None] * inner, atol=1e-4)
    angles, zooms = np.angle(factors, deg=True), 1 / abs(factors)
    assert [angles.min(), angles.max()] == pytest.approx([-30, 30], abs=1)
    assert [zooms.min(), zooms.max()] == pytest.approx([0.8, 1.2], abs=0.01)
    assert (predicted == RAMPS).all()


def test_an_elastic_warp_is_smooth_and_within_its_reach(backend):
    moves = (augmented(backend, RAMPS, 20, elastic=2)[0] - RAMPS)[..., 2:-2, 2:-2]
    assert 1.5 < abs(moves).max() <= 2
    assert 0.1 < abs(np.diff(moves)).max() <= 2 * 2 / 5


def test_augment_after_a_layer_that_trains_is_refused(backend):
    with pytest.raises(UserError, match="before any layer that trains"):
        start(chain({"conv": "conv", "augment": "augment"}), dataset_of(PICTURE[None]), backend)
