"""The compiled backend's own exp, log, tanh, erf, sin and cos, against SciPy's and NumPy's in float64."""

import numpy as np
import pytest
import scipy.special

from engine.backends.base import Rows
from engine.backends.devices import open_device
from engine.ir.builder import Builder
from engine.ir.formula import Formula, Step
from engine.ir.instructions import Program

SIZES = np.concatenate([np.geomspace(1e-30, 1e30, 20_001), np.linspace(0, 20, 40_001), np.linspace(80, 110, 301)])
NUMBERS = np.concatenate([SIZES, -SIZES, [np.inf, -np.inf, np.nan, -1, 1, 3e38, -3e38]])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh", "erf", "sin", "cos", "sqrt", "floor"])
def test_each_function_is_accurate_and_lets_nan_and_infinity_through(name, dtype, tolerance):
    op, x = Builder(), NUMBERS.astype(dtype)
    result = op.map(Formula(name, ("x",), (Step(name, (0,)),), (1,), None), op.gather("x", (1,)))
    executable = open_device("cpu", np.dtype(dtype)).bind(Program(tuple(op.instructions), (result,)), len(x), {})
    executable.run(Rows(x[:, None]), np.arange(len(x)))
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special if name == "erf" else np, name)(x.astype(np.float64)).astype(dtype)
    # Denormal results are flushed to zero, and a wave near its zero is as good as the multiple of π taken off.
    floor = 1e-4 * tolerance if name in ("sin", "cos") else np.finfo(dtype).tiny
    np.testing.assert_allclose(executable.read(result)[:, 0], expected, rtol=tolerance, atol=floor)
