import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from engine.backends.neighbors import mean_of_nearest

KINDS = {
    "spread": lambda random, shape: random.normal(size=shape),
    "ties": lambda random, shape: random.integers(0, 3, shape) / 3,
    "far from zero": lambda random, shape: random.normal(size=shape) + 1e6,
    "two far clusters": lambda random, shape: random.normal(size=shape) + 1e4 * random.integers(0, 2, (shape[0], 1)),
    "outliers": lambda random, shape: random.normal(size=shape) * np.where(random.random(shape) < 0.002, 1e18, 1),
    "all alike": lambda random, shape: np.ones(shape),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "features", "k"), [(7, 3, 7), (1001, 40, 1), (3001, 12, 5), (10_001, 2, 4)])
def test_the_earliest_of_the_closest_examples_answer(kind, dtype, count, features, k):
    random = np.random.default_rng(0)
    x, examples = (KINDS[kind](random, (rows, features)).astype(dtype) for rows in (30, count))
    answers = random.normal(size=(count, 2))
    nearest = [((examples - row) ** 2).sum(axis=1).argsort(kind="stable")[:k] for row in x]
    np.testing.assert_allclose(mean_of_nearest(x, examples, answers, k), answers[nearest].mean(axis=1), atol=1e-12)


def test_examples_changed_in_place_answer_as_in_scikit_learn():
    random = np.random.default_rng(0)
    x, examples, answers = (random.normal(size=(rows, 2)) for rows in (20, 10_000, 10_000))
    for _ in range(2):
        random.shuffle(examples)
        expected = KNeighborsRegressor(3).fit(examples, answers).predict(x)
        np.testing.assert_allclose(mean_of_nearest(x, examples, answers, 3), expected)


def test_a_row_that_is_not_finite_spoils_only_itself():
    examples = np.array([[0.0], [1.0]])
    means = mean_of_nearest(np.array([[0.9], [np.inf], [0.1]]), examples, 10 * examples, 1)
    np.testing.assert_array_equal(means, [[10], [np.nan], [0]])


def test_a_row_far_beyond_the_examples_finds_the_nearest_end():
    examples = np.linspace(-1, 1, 999, dtype=np.float32)[:, None] * np.float32([1, 0])
    x = np.float32([[1e3, 0], [0.5, 0], [-40, 7], [3e37, 0]])
    found = mean_of_nearest(x, examples, examples[:, :1], 1).ravel()
    np.testing.assert_allclose(found[:3], [1, 0.5, -1], atol=2e-3)
    assert np.isfinite(found[3])


def test_rows_asked_about_again_follow_the_answers_and_k():
    random = np.random.default_rng(0)
    x, examples = random.normal(size=(20, 3)), random.normal(size=(99, 3))
    for k in 3, 3, 4:
        answers = random.normal(size=(99, 2))
        expected = KNeighborsRegressor(k).fit(examples, answers).predict(x)
        np.testing.assert_allclose(mean_of_nearest(x, examples, answers, k), expected)
