"""The frames of the boundary's animation."""

from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.insight.boundary import Points, Response, grid_of, has_boundary, points, response, response_of
from engine.insight.plane import Axes, plane_of, sample
from engine.insight.query import Context, Query
from engine.insight.replay import networks_at

MOST_FRAMES = 60


@dataclass(frozen=True)
class AnimationQuery(Query):
    axes: Axes = None

    def answer(self, context: Context) -> tuple[Points, list[tuple[float, Response]]]:
        """The data, and the epoch and response of each frame."""
        run = context.run
        plane, past = plane_of(run.dataset, self.axes), context.archive.before(run)
        if not past:
            raise UserError("Train the network first: the animation shows how its boundary came about.")
        grid, frames = grid_of(plane).astype(run.device.dtype), []
        last, chosen = response(run, plane, grid), sample(np.arange(len(past)), MOST_FRAMES - 1)
        for done, (moment, network) in enumerate(networks_at(run, (past[place] for place in chosen))):
            context.report("Replaying the run", done / len(chosen))
            if has_boundary(network):
                frames.append((moment.epoch, response_of(network, plane, grid)))
        return points(run.dataset, plane), [*frames, (run.elapsed, last)]
