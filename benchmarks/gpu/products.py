"""Times the workloads' products alone: beside cuDNN and cuBLAS or, with --tiles, in many cuts.

`tiles.cycles` is fitted to the lines of JSON that --tiles prints.
"""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from unittest.mock import patch

import cupy
import numpy as np
import torch

from benchmarks.gpu.workloads import workload_called
from benchmarks.training import gradwire_peer
from benchmarks.training.__main__ import heading, row
from engine.backends.cuda import tiles, winograd
from engine.backends.cuda.device import CudaDevice
from engine.backends.cuda.fusion import fused
from engine.backends.cuda.lowering import Lowered
from engine.backends.cuda.source import Launch, Writer
from engine.backends.cuda.steps import Multiply
from engine.ir.values import Value
from engine.program.steps import training_step

REPEATS = 4


def products(name: str, card: tiles.Card, *, direct: bool) -> tuple[int, list[Multiply]]:
    run = gradwire_peer.start(replace(workload_called(name), steps=1), "numpy")
    with patch.object(winograd, "pays", (lambda *_: False) if direct else winograd.pays):
        steps = Lowered(training_step(run.analysis, run.network.readout), run.batch, card).steps
    return run.batch, [step for step in steps if isinstance(step, Multiply)]


def candidates(step: Multiply, rows: int, card: tiles.Card, most: int) -> dict[tuple[tiles.Tile, int], Launch]:
    pitch = tiles.pitch_of(rows)
    ranked = sorted(tiles.cuts(step.layer, pitch, card), key=lambda cut: tiles.cycles(step.layer, pitch, card, *cut))
    best, launches = list(dict.fromkeys(tile for tile, _ in ranked))[:most], {}
    for tile, parts in [cut for cut in ranked if cut[0] in best][: 4 * most]:
        out = Value((parts, step.out.size // step.parts), step.out.batched)
        (group,) = fused([replace(step, out=out, tile=tile, parts=parts)])
        launches[tile, parts] = Writer(group, {out}, card.dtype).launch(rows)
    return launches


def microseconds(replay: Callable[[], object]) -> float:
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    replay()
    start.record()
    replay()
    stop.record()
    stop.synchronize()
    return cupy.cuda.get_elapsed_time(start, stop) * 1e3 / REPEATS


def ours(device: CudaDevice, launch: Launch, rows: int, arrays: list[cupy.ndarray]) -> float:
    with device.streams[0] as stream:
        stream.begin_capture()
        for _ in range(REPEATS):
            sizes = map(np.int32, (rows, tiles.pitch_of(rows), launch.parts))
            device.kernels[launch.source]((launch.blocks,), (launch.threads,), (*sizes, *arrays))
        graph = stream.end_capture()
    return microseconds(graph.launch)


def theirs(layer: tiles.Layer, rows: int, layout: torch.memory_format) -> float:
    window, aten = layer.window, torch.ops.aten
    shapes = (rows, *layer.image), (rows, *layer.output), (layer.output[0], layer.image[0], *window.size)
    x, gradient, weight = (torch.randn(shape, device="cuda").contiguous(memory_format=layout) for shape in shapes)
    sliding = window.stride, window.padding, window.dilation, False, (0, 0), 1
    if math.prod(layer.image[1:]) == 1:
        x, gradient, weight = (tensor.flatten(1) for tensor in (x, gradient, weight))
        pairs = {"Forward": (x, weight.T), "Backward": (gradient, weight), "Outer": (gradient.T, x)}
        work = partial(torch.mm, *pairs[layer.kind])
    elif layer.kind == "Forward":
        work = partial(aten.convolution, x, weight, None, *sliding)
    else:
        wanted = layer.kind == "Backward", layer.kind == "Outer", False
        work = partial(aten.convolution_backward, gradient, x, weight, None, *sliding, wanted)
    work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(REPEATS):
            work()
    return microseconds(graph.replay)


def compare(name: str, device: CudaDevice, arrays: list[cupy.ndarray]) -> None:
    rows, steps = products(name, device.card, direct=True)
    launches = {step.layer: candidates(step, rows, device.card, 1)[step.tile, step.parts] for step in steps}
    device.compile(launch.source for launch in launches.values())
    layouts = torch.contiguous_format, torch.channels_last
    pairs = {
        layer: (ours(device, launch, rows, arrays), min(theirs(layer, rows, layout) for layout in layouts))
        for layer, launch in launches.items()
    }
    row(name, *(f"{total:,.0f}" for total in np.sum([pairs[step.layer] for step in steps], axis=0)))


def survey(name: str, device: CudaDevice, arrays: list[cupy.ndarray], most: int) -> None:
    rows, steps = products(name, device.card, direct=True)
    steps += products(name, device.card, direct=False)[1]
    launches = {step.layer: candidates(step, rows, device.card, most) for step in steps}
    device.compile(launch.source for some in launches.values() for launch in some.values())
    for layer, some in launches.items():
        times = [(cut, ours(device, launch, rows, arrays)) for cut, launch in some.items()]
        print(json.dumps({"name": name, "rows": rows, **asdict(layer), "times": times}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.products", description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--tiles", type=int, help="how many to try on each product")
    options, device = parser.parse_args(), CudaDevice(np.dtype(np.float32))
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    arrays = [cupy.from_dlpack(torch.randn(1 << 28, device="cuda")) for _ in range(3)]
    if not options.tiles:
        heading("Workload", "Direct products, µs", "In cuDNN and cuBLAS")
    for name in options.names:
        if options.tiles:
            survey(name, device, arrays, options.tiles)
        else:
            compare(name, device, arrays)


if __name__ == "__main__":
    main()
