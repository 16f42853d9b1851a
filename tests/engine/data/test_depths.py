import numpy as np
import pytest

from engine.data.encoding.encode import encode_file
from engine.data.encoding.encoder import Encoder
from tests.engine.data.test_images import GREY, batched, fill, save

BRIGHT = GREY.copy()
BRIGHT[:, 0, 0] = 255
DEPTHS = {
    "8.png": lambda image: image,
    "8 in 32.tif": lambda image: image.astype(np.int32),
    "12.png": lambda image: np.rint(image / 255 * 4095).astype(np.uint16),
    "16.png": lambda image: image.astype(np.uint16) * 257,
    "fractions.tif": lambda image: (image / 255).astype(np.float32),
    "counts.tif": lambda image: image.astype(np.float32),
}


def trained_on(depth, folder, load):
    return load(fill(folder, [DEPTHS[depth](image) for image in BRIGHT], depth))


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_picture_is_read_alike_alone_and_among_any_others(depth, tmp_path, load):
    model = trained_on(depth, tmp_path / "own", load)
    for name, convert in DEPTHS.items():
        save(tmp_path / "new" / name, convert(BRIGHT[0]))
    save(tmp_path / "new/colour.png", np.dstack(GREY[:3]))
    save(tmp_path / "new/wild.tif", GREY[0].astype(np.float32) * 1e4 - 1e6)
    encoder = Encoder.from_json(model.encoder.to_json())
    together = encode_file(encoder, tmp_path / "new", labelled=False)
    for name, x, warning in zip(together.ids, together.x, together.warnings, strict=True):
        alone = encode_file(encoder, tmp_path / "new" / name, labelled=False)
        np.testing.assert_array_equal(alone.x[0], x)
        assert alone.warnings == [warning]
        # In the form of a model of the full 16 bits, 12 bits are a dark picture.
        if name in DEPTHS and (depth, name) != ("16.png", "12.png"):
            np.testing.assert_allclose(batched(model, x)[0], BRIGHT[0] / 255, atol=2e-4, err_msg=name)


@pytest.mark.parametrize("odd", DEPTHS)
@pytest.mark.parametrize("usual", DEPTHS)
def test_one_picture_of_another_depth_trains_like_the_rest(usual, odd, tmp_path, load):
    fill(tmp_path, [DEPTHS[usual](image) for image in BRIGHT[:-1]], usual)
    save(tmp_path / f"dog/99.{odd}", DEPTHS[odd](BRIGHT[-1]))
    dataset = load(tmp_path)
    np.testing.assert_allclose(batched(dataset)[:, 0], BRIGHT / 255, atol=2e-4)
    assert any("several depths" in note for note in dataset.notes) == (odd != usual)
    np.testing.assert_array_equal(encode_file(dataset.encoder, tmp_path, labelled=True, dtype=np.float64).x, dataset.x)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 8)])
def test_dark_pictures_among_bright_ones_stay_dark(dtype, white, tmp_path, load):
    images = (BRIGHT / 255 * np.geomspace(0.002, 1, 24)[:, None, None] * white).astype(dtype)
    dataset = load(fill(tmp_path, images, "tif"), validation=0.0)
    np.testing.assert_allclose(batched(dataset)[:, 0], images / white, atol=1e-6)
    darkest = encode_file(dataset.encoder, tmp_path / "cat/00.tif", labelled=False)
    np.testing.assert_array_equal(darkest.x[0], dataset.x[0])


def test_a_guessed_white_and_negative_pixels_are_told(tmp_path, load):
    encoder = trained_on("8.png", tmp_path / "own", load).encoder
    save(tmp_path / "new/a.png", DEPTHS["12.png"](BRIGHT[0]))
    save(tmp_path / "new/b.tif", BRIGHT[0].astype(np.float32) - 40)
    assert encode_file(encoder, tmp_path / "new", labelled=False).warnings == [
        "the file does not say which value is white, so 4,095 was taken",
        "negative pixels were taken as black",
    ]


def test_a_test_set_of_another_depth_takes_the_training_scale(tmp_path, load):
    fill(tmp_path / "test", BRIGHT[20:])
    fill(tmp_path / "own", [DEPTHS["12.png"](image) for image in BRIGHT[:20]])
    dataset = load(tmp_path / "own", test_source=str(tmp_path / "test"))
    np.testing.assert_allclose(batched(dataset)[:, 0], BRIGHT / 255, atol=2e-4)
