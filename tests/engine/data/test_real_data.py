import numpy as np
import pytest

from engine.data.encoding.encode import encode_file
from engine.ir.schema import TargetUse


@pytest.mark.parametrize(
    ("source", "target", "shape", "classes"),
    [
        ("tables/pittsburgh_daily.csv", "peak_demand_gw", (2097, 3), 0),
        ("tables/vowels.csv", "vowel", (1520, 11), 10),
        ("tables/spambase.data", None, (4601, 57), 2),
        ("tables/winequality-red.csv", None, (1599, 11), 6),
        ("tables/auto-mpg.data", "1", (398, 7), 0),
        ("tables/california_housing.csv", "median_house_value", (20640, 13), 0),
        ("semantic/sem_data.txt", [f"column_{place}" for place in range(13, 49)], (32, 12), 0),
        ("mnist", None, (70000, 1, 28, 28), 10),
        ("cifar10", None, (2000, 3, 32, 32), 10),
        ("cifar10_jpeg", None, (200, 3, 32, 32), 10),
        ("faces", "name_2", (624, 1, 30, 32), 4),
    ],
)
def test_public_sets_load_with_no_editing(source, target, shape, classes, real_data, load):
    dataset = load(real_data / source, TargetUse(classes=classes > 0), target=target)
    assert (dataset.x.shape, len(dataset.schema.classes)) == (shape, classes)


def test_portland_gives_the_lectures_line(real_data, raw):
    dataset = raw(real_data / "tables/portland_housing.txt")
    np.testing.assert_allclose(np.polyfit(dataset.x[:, 0], dataset.y[:, 0] / 1000, 1), [0.1345, 71.27], rtol=1e-3)


def test_titanics_unlabelled_passengers_are_encoded(real_data, load):
    encoder = load(real_data / "tables/titanic_train.csv", TargetUse(classes=True), target="Survived").encoder
    encoded = encode_file(encoder, real_data / "tables/titanic_test.csv", labelled=False)
    assert (encoded.x.shape, encoded.id_name, encoded.ids[0]) == ((418, 10), "PassengerId", "892")
    assert sum('"Age" is missing' in warning for warning in encoded.warnings) == 86
