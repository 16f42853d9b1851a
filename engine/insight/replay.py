"""Measures the network as it was at each kept moment of its run."""

from collections.abc import Callable, Hashable

import numpy as np

from engine.graph.analysis import Analysis
from engine.insight.archive import Moment, archive_of
from engine.insight.probe import kept
from engine.insight.query import Context
from engine.program.lowering import array_name
from engine.training.network import Network


def over_time(
    context: Context, what: Hashable, measure: Callable[[Network], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The epochs of the run's moments and of the present, and a measure of the network at each.

    A moment at which the measure had another size, or could not be taken, is left out.
    """
    run = context.run
    present = measure(run.network)
    known: dict[Moment, np.ndarray] = kept(run, f"over time {type(what).__name__}", dict, what)
    past, networks = archive_of(context).before(run), dict[int, Network]()
    for moment in set(known) - set(past):
        del known[moment]
    for moment in (moment for moment in past if moment not in known):
        arrays = moment.state.arrays
        if (network := networks.get(id(moment.graph))) is None:
            analysis = Analysis(moment.graph, run.dataset.schema)
            network = networks[id(moment.graph)] = Network.load(analysis, run.dataset.encoder, run.device, arrays)
        for name in map(array_name, network.analysis.arrays):
            network.state[name][...] = run.device.put(arrays[name].astype(run.device.dtype))
        known[moment] = measure(network)
    pairs = [(moment.epoch, known[moment]) for moment in past if known[moment].shape == present.shape]
    return np.array([*(epoch for epoch, _ in pairs), run.elapsed]), np.array([*(v for _, v in pairs), present])
