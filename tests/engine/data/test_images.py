import gzip

import numpy as np
import pytest
from PIL import ExifTags, Image

from engine.data.encoding.encode import encode_drawing, encode_file, encode_image
from engine.data.encoding.encoder import Encoder
from engine.data.preview import preview
from engine.errors import UserError
from engine.ir.schema import Schema
from engine.nodes.source import DataSettings

GREY = np.random.default_rng(0).integers(0, 256, (24, 6, 8), np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (24, 6, 8, 3), np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


def fill(folder, images, suffix="png", **options):
    for row, image in enumerate(images):
        save(folder / ("cat" if row < len(images) / 2 else "dog") / f"{row:02}.{suffix}", image, **options)
    return folder


def batched(dataset, x=None):
    gain, offset = [np.reshape(values, (-1, 1, 1)) for values in (dataset.schema.gain, dataset.schema.offset)]
    return (dataset.x if x is None else x) * gain + offset


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype(np.uint8).tobytes()


FORMS = {
    "png": lambda image: image,
    "pgm": lambda image: image,
    "bmp": lambda image: image,
    "TIFF": lambda image: image,
    "rgb.png": lambda image: Image.fromarray(image).convert("RGB"),
    "alpha.png": lambda image: Image.fromarray(image).convert("RGBA"),
    "palette.png": lambda image: Image.fromarray(image).convert("P"),
    "16.png": lambda image: image.astype(np.uint16) * 257,
    "16.tif": lambda image: image.astype(np.uint16) * 257,
    "16.pgm": lambda image: image.astype(np.uint16) * 257,
    "float.tif": lambda image: (image / 255).astype(np.float32),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_picture_is_the_same_in_every_format(form, tmp_path, load):
    dataset = load(fill(tmp_path / "form", [FORMS[form](image) for image in GREY], form))
    np.testing.assert_allclose(batched(dataset)[:, 0], GREY / 255, atol=1e-6)
    assert dataset.schema.classes == ("cat", "dog")
    assert dataset.y.tolist() == [0] * 12 + [1] * 12
    usual = load(fill(tmp_path / "usual", GREY))
    for model, folder in (usual, "form"), (dataset, "usual"):
        encoded = encode_file(model.encoder, tmp_path / folder, labelled=False)
        np.testing.assert_allclose(batched(model, encoded.x)[:, 0], GREY / 255, atol=1e-6)


def test_formats_can_be_mixed_in_one_folder(tmp_path, load):
    for row, form in enumerate(FORMS):
        save(tmp_path / "ab"[row > 5] / f"{row:02}.{form}", FORMS[form](GREY[row]))
    np.testing.assert_allclose(batched(load(tmp_path))[:, 0], GREY[: len(FORMS)] / 255, atol=1e-6)


def test_twelve_bits_in_a_sixteen_bit_file_fill_the_range(tmp_path, load):
    dataset = load(fill(tmp_path, GREY.astype(np.uint16) * 16))
    np.testing.assert_allclose(batched(dataset)[:, 0], GREY * 16.0 / 4095)


def test_a_pgm_is_divided_by_its_own_maximum(tmp_path, load):
    fill(tmp_path, GREY, "pgm")
    (tmp_path / "cat/00.pgm").write_bytes(b"P5\n8 6\n100\n" + bytes([20] * 48))
    np.testing.assert_allclose(batched(load(tmp_path))[0], 0.2)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_exif_rotation_is_applied(suffix, tmp_path, load):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    dataset = load(fill(tmp_path, [np.rot90(image) for image in GREY], suffix, exif=exif, quality=100))
    np.testing.assert_allclose(dataset.x[:, 0].astype(int), GREY, atol=3)


def test_transparency_shows_what_a_viewer_shows(tmp_path, load):
    ink = np.zeros((24, 6, 8, 4), np.uint8)
    ink[..., 3] = GREY
    np.testing.assert_allclose(load(fill(tmp_path, ink)).x[:, 0].astype(int), 255 - GREY, atol=1)


def test_mixed_sizes_and_colours_take_the_usual_size_in_colour(tmp_path, load):
    dataset = load(fill(tmp_path, [np.full((30, 11), 77, np.uint8), *COLOUR[1:]]))
    assert (dataset.x[0] == 77).all()
    np.testing.assert_array_equal(dataset.x[1:], COLOUR[1:].transpose(0, 3, 1, 2))
    assert "Resized 1 image to 6×8" in dataset.notes[0]
    assert load(tmp_path, size=[4, 5], color="grey").schema.x_shape == (1, 4, 5)


def test_photographs_are_shrunk(tmp_path, load):
    photos = [np.full((300, 400, 3), [row, 0, 9], np.uint8) for row in range(4)]
    assert load(fill(tmp_path, photos)).schema.x_shape == (3, 48, 64)


def test_hidden_files_are_skipped_and_broken_ones_named(tmp_path, load):
    fill(tmp_path, GREY)
    for hidden in ".checkpoints/a.png", "cat/._00.png", "__MACOSX/b.png":
        save(tmp_path / hidden, GREY[0])
    (tmp_path / "dog/cut.png").write_bytes((tmp_path / "dog/12.png").read_bytes()[:60])
    (tmp_path / "dog/Thumbs.db").write_text("")
    dataset = load(tmp_path)
    assert len(dataset.x) == 24
    assert dataset.notes == ("Left out 1 unreadable image: dog/cut.png.",)


def test_split_folders_are_kept_and_a_leaked_copy_is_not_trained_on(tmp_path, load):
    for side, images in ("train", GREY[:12]), ("val", GREY[12:16]), ("test", GREY[[16, 17, 18, 0]]):
        fill(tmp_path / "wrapper" / side, images)
    dataset = load(tmp_path)
    np.testing.assert_array_equal(dataset.x[dataset.train, 0], GREY[1:12])
    np.testing.assert_array_equal(dataset.x[dataset.validation, 0], GREY[12:16])
    assert len(dataset.test) == 4
    assert len(load(tmp_path, validation=0.0).train) == 15
    assert dataset.schema.classes == ("cat", "dog")


def test_a_part_of_the_name_is_the_target_and_folders_are_groups(tmp_path, load):
    for row, image in enumerate(GREY):
        save(tmp_path / f"p{row // 4}" / f"p{row // 4}_{['left', 'right'][row % 2]}_{row}.png", image)
    shown = preview(DataSettings(source=str(tmp_path), target="name_2"))
    assert shown.group == "folder"
    assert shown.thumbnails.shape == (24, 6, 8, 3)
    assert shown.thumbnail_labels[:2] == ("left", "right")
    dataset = load(tmp_path, target="name_2", group="folder")
    assert dataset.schema.classes == ("left", "right")
    assert not set(dataset.train // 4) & set(dataset.validation // 4)
    encoded = encode_file(dataset.encoder, tmp_path, labelled=True)
    assert encoded.ids[0] == "p0/p0_left_0.png"
    np.testing.assert_array_equal(encoded.y, dataset.y)


def test_standardised_images_have_unit_channels_over_the_training_rows(tmp_path, load):
    dataset = load(fill(tmp_path, COLOUR), scale="standardize")
    seen = batched(dataset)[dataset.train]
    np.testing.assert_allclose([seen.mean((0, 2, 3)), seen.std((0, 2, 3))], [[0] * 3, [1] * 3], atol=1e-9)
    np.testing.assert_allclose((dataset.x - dataset.encoder.x_center) / dataset.encoder.x_scale, batched(dataset))


def test_idx_files_with_their_test_pair(tmp_path, load):
    labels = np.arange(24) % 3
    for part, rows in ("train", slice(20)), ("t10k", slice(20, 24)):
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(GREY[rows])))
        (tmp_path / f"{part}-labels.idx1-ubyte").write_bytes(idx(labels[rows]))
    dataset = load(tmp_path)
    np.testing.assert_array_equal(dataset.x[:, 0], GREY)
    assert (dataset.y.tolist(), dataset.test.tolist()) == (labels.tolist(), [20, 21, 22, 23])
    assert encode_file(dataset.encoder, tmp_path / "t10k-images-idx3-ubyte.gz", labelled=True).y.tolist() == [
        2,
        0,
        1,
        2,
    ]
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(idx(labels)[:-1])
    with pytest.raises(UserError, match="cut short"):
        load(tmp_path)


def test_cifar_batches(tmp_path, load):
    records = np.random.default_rng(0).integers(0, 256, (12, 3073), np.uint8)
    records[:, 0] = np.arange(12) % 2
    records.tofile(tmp_path / "data_batch_1.bin")
    (tmp_path / "batches.meta.txt").write_text("plane\r\ncar\r\n\r\n")
    dataset = load(tmp_path)
    assert dataset.schema.classes == ("plane", "car")
    assert dataset.x[5, 1, 2, 3] == records[5, 1 + 1024 + 2 * 32 + 3]


@pytest.mark.parametrize("x", [COLOUR, COLOUR.transpose(0, 3, 1, 2), COLOUR.astype(int), COLOUR / 255, COLOUR * 1.0])
def test_arrays_of_images(x, tmp_path, load):
    np.savez(tmp_path / "a.npz", X=x, y=np.eye(2)[np.arange(24) % 2])
    dataset = load(tmp_path / "a.npz")
    np.testing.assert_allclose(batched(dataset), COLOUR.transpose(0, 3, 1, 2) / 255)
    assert dataset.y[:3].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.zeros((4, 3, 5, 3)), "y": np.arange(4)}, 'set "channels"'),
        ({"x": np.zeros((4, 2)), "y": np.arange(3)}, '"x" has 4 rows but "y" has 3'),
        ({"x": np.array([{}, {}]), "y": np.arange(2)}, "Python objects, which are never loaded"),
        ({"a": np.zeros(4), "b": np.zeros(4)}, 'arrays named "x" and "y"'),
        ({"x": np.zeros((4, 2))}, 'no array "y"'),
    ],
)
def test_bad_arrays_are_refused(arrays, message, tmp_path, load):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UserError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize("form", ["named", "label first", "label last"])
def test_a_table_of_pixels_is_images(form, write, load):
    digits = load("mnist_5k")
    x, y = digits.x[:60].reshape(60, -1), digits.y[:60, None]
    rows = np.hstack([x, y] if form == "label last" else [y, x]).tolist()
    header = [["label", *(f"pixel{place}" for place in range(784))]] * (form == "named")
    path = write(header + rows)
    dataset = load(path, task="classes")
    np.testing.assert_array_equal(dataset.x, digits.x[:60])
    np.testing.assert_array_equal(dataset.y, y[:, 0])
    np.testing.assert_array_equal(encode_file(dataset.encoder, write(x[:2], "new.csv"), labelled=False).x, digits.x[:2])
    np.testing.assert_array_equal(encode_file(digits.encoder, path, labelled=True).y, y[:, 0])
    assert load(path, pixels="no").schema.x_shape == (784,)


def test_sixty_four_unrelated_columns_are_not_an_image(write, load):
    assert load(write(np.random.default_rng(0).integers(0, 99, (50, 65)))).schema.x_shape == (64,)


def test_a_dropped_picture_is_brought_to_the_models_form(load):
    encoder = load("digits").encoder
    encoded = encode_image(encoder, np.full((50, 70, 3), 255, np.uint8))
    assert encoded.x.shape == (1, 1, 8, 8)
    assert (encoded.x == 16).all()
    assert "background is light" in encode_image(load("mnist_5k").encoder, np.ones((9, 9))).warnings[0]
    np.testing.assert_allclose(
        encode_image(Encoder.plain(Schema((3, 6, 8))), GREY[0]).x[0, 2], GREY[0] / 255, atol=1e-6
    )


def test_a_drawing_is_centred_and_sized_like_mnist(load):
    ink = np.zeros((200, 200))
    ink[10:110, 5:25] = 1
    image = encode_drawing(load("mnist_5k").encoder, ink).x[0, 0]
    rows, columns = np.nonzero(image > 127)
    assert (rows.min(), rows.max(), columns.mean()) == (4, 23, 13.5)
