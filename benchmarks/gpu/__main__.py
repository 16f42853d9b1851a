"""Prints a Markdown table of the GPU's speed beside PyTorch's."""

import argparse
import time
from statistics import median

import cupy
import torch

from benchmarks.gpu import contestants
from benchmarks.gpu.workloads import NAMED, USUAL, workload_called
from benchmarks.training import gradwire_peer
from benchmarks.training.__main__ import heading, micro, row
from benchmarks.training.contestants import seconds_each
from benchmarks.training.workloads import Workload


def compare(workload: Workload, options: argparse.Namespace) -> None:
    is_image = len(workload.shape) == 3
    layouts = sorted({False, is_image})
    epochs = [contestants.gradwire(gradwire_peer.start(workload, "cuda"))]
    for graphed in (False, True):
        epochs += [contestants.pytorch(workload, channels_last=layout, graphed=graphed) for layout in layouts]
    epochs.append(contestants.pytorch(workload, channels_last=is_image, graphed=True, tf32=True))
    for epoch in epochs:
        epoch()
    rounds = [[seconds_each(epoch, options.seconds) for epoch in epochs] for _ in range(options.rounds)]
    ours, *peers, tf32 = zip(*rounds, strict=True)
    times = ours, min(peers[: len(layouts)], key=median), min(peers[len(layouts) :], key=median)
    spreads = (f"{micro(median(some))} ({micro(min(some))}–{micro(max(some))})" for some in times)
    row(workload.name, *spreads, *(f"{median(some) / median(ours):.2f}" for some in (*times[1:], tf32)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMED)}, or seeds of random nets")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.08, help="for each contestant in a round")
    options, began = parser.parse_args(), time.perf_counter()
    print(f"{torch.cuda.get_device_name()}, CuPy {cupy.__version__}, PyTorch {torch.__version__}.")
    print("Microseconds a step: median (least–most).\n")
    ratios = (f"{peer} ÷ Gradwire" for peer in ("Eager", "Graphs", "Graphs with TF32"))
    heading("Workload", "Gradwire", "PyTorch eager", "PyTorch, CUDA graphs", *ratios)
    for name in options.names or USUAL:
        compare(workload_called(name), options)
    print(f"\nMeasured in {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
