"""The `Neighbors` instruction, which every backend runs on the host."""

import numpy as np


def mean_of_nearest(x: np.ndarray, examples: np.ndarray, answers: np.ndarray, k: int) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    if not (np.isfinite(x).all() and np.isfinite(examples).all()):
        return np.full((len(x), *answers.shape[1:]), np.nan, answers.dtype)
    search = NearestNeighbors(n_neighbors=k).fit(examples.reshape(len(examples), -1))
    return answers[search.kneighbors(x.reshape(len(x), -1), return_distance=False)].mean(axis=1)
