import pytest

from engine.data.encoding.encode import encode_file
from engine.data.preview import preview
from engine.errors import UserError
from engine.nodes.source import DataSettings
from tests.engine.data.test_images import GREY, fill, save


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set", "test_set"),
        ("seg_train", "seg_test"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("TrainData", "testset"),
        ("train2017", "Testing images (final)"),
    ],
)
def test_folders_that_name_a_side_give_the_split(train, test, tmp_path, load):
    fill(tmp_path / train, GREY[:20])
    fill(tmp_path / test, GREY[20:])
    dataset = load(tmp_path)
    assert dataset.schema.classes == ("cat", "dog")
    assert sorted(map(bytes, dataset.x[dataset.test])) == sorted(map(bytes, GREY[20:]))


def test_a_folder_beside_the_sides_is_no_class(tmp_path, load):
    fill(tmp_path / "seg_train", GREY[:18])
    fill(tmp_path / "seg_test", GREY[18:22])
    fill(tmp_path / "seg_pred", GREY[22:])
    dataset = load(tmp_path)
    assert (dataset.schema.classes, len(dataset.x), len(dataset.test)) == (("cat", "dog"), 22, 4)
    assert '2 images in "seg_pred"' in dataset.notes[0]


@pytest.mark.parametrize("classes", [("test_tube", "train_station"), ("car", "test", "train"), ("A", "a")])
def test_classes_are_not_taken_for_sides_or_for_each_other(classes, tmp_path, load):
    for row, image in enumerate(GREY):
        save(tmp_path / classes[row % len(classes)] / f"{row}.png", image)
    if len(list(tmp_path.iterdir())) < len(classes):
        pytest.skip("This file system ignores case.")
    assert load(tmp_path).schema.classes == classes


def test_a_class_is_the_same_in_another_case_on_another_side(tmp_path, load):
    fill(tmp_path / "train", GREY[:20])
    for row, name in enumerate(["Cat", "Cat", "DOG", "DOG"], 20):
        save(tmp_path / "test" / name / f"{row}.png", GREY[row])
    dataset = load(tmp_path)
    assert (dataset.schema.classes, dataset.y[dataset.test].tolist()) == (("cat", "dog"), [0, 0, 1, 1])
    assert "Cat as cat" in dataset.notes[0]


@pytest.mark.parametrize(
    ("pattern", "classes", "target"),
    [
        ("{}{}", ("cat", "dog"), "name_1"),
        ("{}({})", ("cat", "dog"), "name_1"),
        ("{}_{}", ("great_dane", "great_white_shark"), "name"),
    ],
)
def test_a_name_without_its_number_is_a_label(pattern, classes, target, tmp_path, load):
    for row, image in enumerate(GREY):
        save(tmp_path / f"{pattern.format(classes[row % 2], row)}.png", image)
    assert preview(DataSettings(source=str(tmp_path))).target == (target,)
    dataset = load(tmp_path, target=target)
    assert dataset.schema.classes == classes
    one = tmp_path / f"{pattern.format(classes[1], 1)}.png"
    assert encode_file(dataset.encoder, one, labelled=True).y.tolist() == [1]


def test_only_a_near_miss_is_taken_for_a_built_in_name(tmp_path, load):
    with pytest.raises(UserError, match=r"faces\.$"):
        load(tmp_path / "faces")
    with pytest.raises(UserError, match='Did you mean "spiral"'):
        load(tmp_path / "spirl")


def test_numbered_test_images_have_no_class(tmp_path, load):
    for n in range(12):
        save(tmp_path / "train" / f"{['cat', 'dog'][n % 2]}.{n // 2}.png", GREY[n])
        save(tmp_path / "test1" / f"{n}.png", GREY[12 + n])
    assert preview(DataSettings(source=str(tmp_path))).target == ("name_1",)
    dataset = load(tmp_path, target="name_1")
    assert (dataset.schema.classes, len(dataset.x)) == (("cat", "dog"), 12)
