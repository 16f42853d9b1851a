"""Each contestant is a function that trains for an epoch, waits for the GPU, and says how many steps it took."""

from collections.abc import Callable

import torch
from torch.nn import functional

from benchmarks.training.torch_peer import build
from benchmarks.training.workloads import RATES, Workload
from engine.training.run import Run

Epoch = Callable[[], int]


def gradwire(run: Run) -> Epoch:
    """The loop that `gradwire train` times."""
    run.stop_at(10**9)
    run.prepare()

    def epoch() -> int:
        run.advance(run.steps_per_epoch)
        assert run.progress.divergence is None
        return run.steps_per_epoch

    return epoch


def pytorch(workload: Workload, *, channels_last: bool, graphed: bool = False, tf32: bool = False) -> Epoch:
    """With its batches cut beforehand and on the GPU, a fused optimiser, and cuDNN's fastest algorithms."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    net = build(workload.layers, workload.shape).to("cuda", memory_format=layout)
    x, y = (torch.from_numpy(array).cuda() for array in workload.data())
    batches = list(zip(x.contiguous(memory_format=layout).split(workload.batch), y.split(workload.batch), strict=True))
    rule, extra = (torch.optim.Adam, {"capturable": graphed}) if workload.optimizer == "adam" else (torch.optim.SGD, {})
    optimizer = rule(net.parameters(), RATES[workload.optimizer], fused=True, **extra)

    def configure() -> None:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32

    def step(inputs: torch.Tensor, labels: torch.Tensor) -> None:
        optimizer.zero_grad()
        functional.cross_entropy(net(inputs / 255 if workload.stored == "uint8" else inputs), labels).backward()
        optimizer.step()

    configure()
    take = _replayed(step, *(tensor.clone() for tensor in batches[0])) if graphed else step

    def epoch() -> int:
        configure()
        for batch in batches:
            take(*batch)
        torch.cuda.synchronize()
        return len(batches)

    return epoch


def _replayed(step: Callable[..., None], *fixed: torch.Tensor) -> Callable[..., None]:
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for _ in range(3):
            step(*fixed)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step(*fixed)

    # `kept` holds the weights and the optimiser, which the graph does not.
    def replay(*batch: torch.Tensor, kept: object = step) -> None:
        for place, tensor in zip(fixed, batch, strict=True):
            place.copy_(tensor)
        graph.replay()

    return replay
