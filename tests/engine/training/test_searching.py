"""A long search for neighbours tells how far it is, and can be cancelled without harm."""

import numpy as np
import pytest

from engine.errors import UserError
from engine.training import network
from tests.support.nets import BACKENDS, chain, dataset_of, start, trained


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_cancelled_search_leaves_the_run_as_it_was(backend, monkeypatch):
    monkeypatch.setattr(network, "QUIET_SECONDS", 0)
    random, shares = np.random.default_rng(0), []
    data = dataset_of(random.normal(size=(2500, 9)), random.integers(3, size=2500), classes=3, validation=400)
    graph = chain({"near": "nearest_neighbors", "loss": "softmax_loss"})

    def cancel_midway(text, share):
        shares.append(share)
        if len(shares) == 3:
            raise UserError("Cancelled.")

    run = start(graph, data, backend)
    run.network.report = cancel_midway
    with pytest.raises(UserError, match="Cancelled"):
        run.advance()
    assert shares == [0, 0.25, 0.5] and not (run.finished or run.progress.trained)
    run.advance()
    assert run.progress.history.points == trained(graph, data, backend).progress.history.points
