"""The search for nearest neighbours, beside scikit-learn's: `python -m benchmarks.neighbors`."""

import time

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from engine.backends.neighbors import mean_of_nearest

ASKED, K = 5120, 5
CASES = ((7000, 20), (70_000, 20), (700_000, 20), (70_000, 200), (70_000, 8), (70_000, 3), (70_000, 4, "0 or 1"))
"""Examples, features, and their values if those are not Gaussian."""


def main() -> None:
    random = np.random.default_rng(0)
    print("| Examples | Features | Gradwire, s | scikit-learn, s |\n|--:|--:|--:|--:|")
    for count, features, *values in CASES:
        times = []
        for _ in range(3):
            rows = random.standard_normal((count + ASKED, features), np.float32)
            examples, x = np.split(np.float32(rows > 0) if values else rows, [count])
            answers, start = random.standard_normal((count, 1), np.float32), time.perf_counter()
            for part in np.split(x, ASKED // 512):  # As a network hands them over.
                mean_of_nearest(part, examples, answers, K)
            middle = time.perf_counter()
            KNeighborsRegressor(K, n_jobs=-1).fit(examples, answers).predict(x)
            times.append((middle - start, time.perf_counter() - middle))
        ours, theirs = np.median(times, axis=0)
        print(f"| {count:,} | {', '.join([str(features), *values])} | {ours:.3f} | {theirs:.3f} |")


if __name__ == "__main__":
    main()
