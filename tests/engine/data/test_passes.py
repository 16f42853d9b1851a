import numpy as np
import pytest

from engine.backends.cpu import passes as compiled
from engine.backends.cpu.kernels.machine import Machine
from engine.backends.cpu.library import Library
from engine.backends.passes import Feature, Measures
from engine.data import passes
from engine.data.column import Column
from engine.data.splits import ties

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", ">f4", "f8"]
LENGTHS = [1, 3, 15, 16, 17, 257, 2049, 5000]


@pytest.fixture(scope="module", autouse=True, params=["numpy", "host", "+avx,+avx2,+fma", "+sse2"])
def way(request, tmp_path_factory):
    """By NumPy, and by the kernels for vectors of each width, whatever the table's length."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "LONG", np.inf if request.param == "numpy" else 0)
        if (features := request.param).startswith("+"):
            if not all(compiled.MACHINE.has(name[1:]) for name in features.split(",")):
                pytest.skip("another processor")
            machine = Machine(compiled.MACHINE.dtype, compiled.MACHINE.triple, "x86-64", features)
            library = Library(machine, tmp_path_factory.mktemp("kernels"))
            patch.setattr(compiled, "MACHINE", machine)
            patch.setattr(compiled, "library_for", lambda _: library)
        compiled._loaded.cache_clear()
        yield
    compiled._loaded.cache_clear()


def numbers(shape, dtype, seed=0):
    """Over the whole range of a narrow type, and with gaps among floats."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.where(random.random(shape) < 0.1, np.nan, random.normal(5, 3, shape)).astype(dtype)
    return random.integers(-(2**40), 2**40, shape).astype(dtype) if dtype.kind != "b" else random.random(shape) < 0.3


def held(values):
    return values.astype(passes.storage(values.dtype))


@pytest.mark.parametrize("dtype", TYPES)
def test_rows_become_columns_with_every_value(dtype):
    for shape in (1, 1), (3, 40), (40, 3), (16, 16), (37, 49), (100, 21), (66, 16), (200, 49), (130, 5):
        rows = numbers(shape, dtype)
        table = passes.by_columns(*shape, passes.storage(rows.dtype))
        passes.turn(rows[:1], table, 0)
        passes.turn(rows[1:], table, 1)
        np.testing.assert_array_equal(table.astype(float), rows.astype(float))


@pytest.mark.parametrize("dtype", TYPES)
def test_measures_are_numpys_over_the_chosen_rows(dtype):
    for length in LENGTHS[2:]:
        values, chosen = numbers(length, dtype), np.arange(length) % 3 > 0
        for mask, wide in (None, values.astype(float)), (chosen, values[chosen].astype(float)):
            found, wide = passes.measure(held(values), mask), wide[~np.isnan(wide)]
            assert (found.count, found.low, found.high) == (len(wide), wide.min(), wide.max())
            assert found.are_flags == np.isin(wide, (0, 1)).all()
            np.testing.assert_allclose([found.mean, found.spread], [wide.mean(), wide.std()], rtol=1e-11)


def test_a_small_spread_about_a_large_mean_keeps_its_digits():
    assert passes.measure(1.7e15 + np.tile([-1.0, 1.0], 500)).spread == 1
    assert passes.measure(np.full(999, 0.1)) == Measures(999, 0.1, 0.1, 0.1, 0.0, False)


def test_the_only_value_is_found_however_late_it_comes():
    values = np.append(np.full(500, np.nan), 4.0)
    assert passes.measure(values).mean == 4
    assert passes.measure(values, np.arange(501) < 500) is None


@pytest.mark.parametrize("dtype", TYPES)
def test_a_rows_hash_follows_its_values_whatever_their_type(dtype):
    for length in LENGTHS:
        table, expected = numbers((3, length), dtype), np.zeros(length, np.uint64)
        for values in table:
            expected ^= (values.astype(float) + 0.0).view(np.uint64)
            expected = (expected ^ (expected >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        np.testing.assert_array_equal(passes.row_hashes(list(held(table)), length), expected)
    assert len(set(passes.row_hashes([np.array([0.0, -0.0])], 2))) == 1


@pytest.mark.parametrize("result", ["f4", "f8"])
@pytest.mark.parametrize("rows", LENGTHS)
def test_features_are_scaled_filled_and_one_hot(rows, result):
    codes = np.arange(rows, dtype=np.int32) % 9 - 2
    table = [numbers(rows, dtype, seed) for seed, dtype in enumerate(TYPES)]
    features = [Feature(held(values), place, 1.7, 3.0) for place, values in enumerate(table)]
    features += [Feature(codes, code=code) for code in range(7)]
    expected = [(np.nan_to_num(values.astype(float), nan=3) - place) / 1.7 for place, values in enumerate(table)]
    expected = np.transpose(expected + [codes == code for code in range(7)]).astype(result)
    for width in 1, 4, 5, 16, 17, 19:
        np.testing.assert_array_equal(passes.encode(features[:width], rows, result), expected[:, :width])


@pytest.mark.parametrize("result", ["f4", "f8"])
def test_a_huge_value_stays_finite(result):
    largest = np.finfo(np.float32).max
    encoded = passes.encode([Feature(np.array([1e300, -1e300]), scale=1e-30)], 2, result)
    assert encoded.ravel().tolist() == [largest, -largest]


@pytest.mark.parametrize("length", LENGTHS)
def test_a_histogram_is_numpys(length):
    values = numbers(length, "f4")
    expected, _ = np.histogram(values[~np.isnan(values)].clip(0, 8), 16, (0, 8))
    np.testing.assert_array_equal(passes.histogram(values, 0, 8, 16), expected)


@pytest.mark.parametrize("spread", [1, 7, 2**20, 2**40])
@pytest.mark.parametrize("length", [0, *LENGTHS])
def test_keys_are_numbered_as_they_appear(length, spread):
    keys = np.random.default_rng(0).integers(-3, length // 2 + 1, length) * spread
    order = {key: place for place, key in enumerate(dict.fromkeys(keys.tolist()))}
    found, firsts = passes.numbered(keys)
    assert found.tolist() == [order[key] for key in keys.tolist()]
    assert firsts.tolist() == [keys.tolist().index(key) for key in order]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "i8", "u8"])
def test_whole_numbers_keep_their_values_when_narrowed_and_sort_as_classes(dtype):
    low, high = max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53)
    for kinds in [0, 1, 2], [5], [3, 100], [low, 7, high], [low // 200, high // 200]:
        values = np.random.default_rng(0).choice(np.array(kinds, dtype), 300)
        column = Column.of_numbers("y", passes.narrowed(values))
        assert column.stored.tolist() == values.tolist()
        assert column.as_category().stored.tolist() == np.unique(values, return_inverse=True)[1].tolist()
        assert list(map(float, column.as_category().labels)) == pytest.approx(sorted(set(kinds)), rel=1e-14)


def test_every_copy_is_found_among_many_rows():
    random = np.random.default_rng(0)
    hashes = random.integers(0, 2**64, 20_000, np.uint64)[random.integers(0, 20_000, 5000)]
    first = {}
    assert ties.copies(hashes, ()).tolist() == [first.setdefault(key, row) for row, key in enumerate(hashes.tolist())]


@pytest.mark.parametrize(
    ("values", "expected"), [([1, 0, 1], True), ([0, 0], True), ([1, 0.5, 0], False), ([0.5, 0, 1], False)]
)
def test_flags_are_only_0_and_1(values, expected):
    assert passes.measure(np.array(values * 40, float)).are_flags == expected


def test_hashes_that_differ_only_in_their_last_bits_are_no_copies():
    hashes = np.array([8 << 40, 5, (8 << 40) + 1, 9 << 40, 8 << 40, 5], np.uint64)
    assert ties.copies(hashes, ()).tolist() == [0, 1, 2, 3, 0, 1]
    assert ties.copies(hashes[:4], ()) is None
