"""Measures the network as it was at each kept moment of its run."""

from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from engine.graph.analysis import Analysis
from engine.insight.archive import Moment
from engine.insight.probe import kept
from engine.insight.query import Context
from engine.program.lowering import array_name
from engine.training.network import Network
from engine.training.run import Run


def networks_at(run: Run, moments: Iterable[Moment]) -> Iterator[tuple[Moment, Network]]:
    """A network holds its moment's weights only until the next is taken."""
    network = None
    for moment in moments:
        arrays = moment.state.arrays
        if network is None or network.analysis.graph is not moment.graph:
            network = Network.load(Analysis(moment.graph, run.dataset.schema), run.dataset.encoder, run.device, arrays)
        else:
            for name in map(array_name, network.analysis.arrays):
                network.state[name][...] = run.device.put(arrays[name].astype(run.device.dtype, copy=False))
        yield moment, network


def over_time(
    context: Context, what: Hashable, measure: Callable[[Network], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The epochs of the run's moments and of the present, and a measure of the network at each.

    A moment at which the measure had another size, or could not be taken, is left out.
    """
    run = context.run
    present = measure(run.network)
    known: dict[Moment, np.ndarray] = kept(run, f"over time {type(what).__name__}", dict, what)
    past = context.archive.before(run)
    for moment in set(known) - set(past):
        del known[moment]
    for moment, network in networks_at(run, [moment for moment in past if moment not in known]):
        known[moment] = measure(network)
    pairs = [(moment.epoch, known[moment]) for moment in past if known[moment].shape == present.shape]
    return np.array([*(epoch for epoch, _ in pairs), run.elapsed]), np.array([*(v for _, v in pairs), present])
