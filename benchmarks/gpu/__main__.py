"""Prints a Markdown table of the GPU's speed and memory beside PyTorch's."""

import argparse
import gc
import time
from statistics import median

import cupy
import torch

from benchmarks.gpu import contestants
from benchmarks.gpu.contestants import Epoch
from benchmarks.gpu.workloads import NAMED, workload_called
from benchmarks.training import gradwire_peer
from benchmarks.training.__main__ import heading, micro, row
from benchmarks.training.contestants import seconds_each
from benchmarks.training.workloads import Workload


def warmed(epoch: Epoch) -> Epoch:
    epoch()
    return epoch


def release() -> None:
    gc.collect()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def eager(workload: Workload, channels_last: bool) -> tuple[float, int]:
    """Seconds a step, and the most bytes in use once cuDNN has finished trying algorithms."""
    release()
    before = torch.cuda.memory_allocated()
    epoch = warmed(contestants.pytorch(workload, channels_last=channels_last))
    torch.cuda.reset_peak_memory_stats()
    epoch()
    peak = torch.cuda.max_memory_allocated() - before
    del epoch
    graphed = warmed(contestants.pytorch(workload, channels_last=channels_last, graphed=True))
    return seconds_each(graphed, 0.02), peak


def compare(workload: Workload, options: argparse.Namespace) -> None:
    is_image = len(workload.shape) == 3
    trials = {layout: eager(workload, layout) for layout in {False, is_image}}
    layout = min(trials, key=trials.__getitem__)
    release()
    run = gradwire_peer.start(workload, "cuda")
    epochs = [warmed(contestants.gradwire(run))]
    memory = cupy.get_default_memory_pool().total_bytes()
    # Eager PyTorch waits for the host on small nets, so its better layout may be another than under graphs.
    epochs += [warmed(contestants.pytorch(workload, channels_last=each)) for each in trials]
    epochs.append(warmed(contestants.pytorch(workload, channels_last=layout, graphed=True)))
    epochs.append(warmed(contestants.pytorch(workload, channels_last=is_image, graphed=True, tf32=True)))
    rounds = [[seconds_each(epoch, options.seconds) for epoch in epochs] for _ in range(options.rounds)]
    ours, *eagers, graphs, tf32 = zip(*rounds, strict=True)
    times = ours, min(eagers, key=median), graphs
    spreads = (f"{micro(median(some))} ({micro(min(some))}–{micro(max(some))})" for some in times)
    ratios = (f"{median(some) / median(ours):.2f}" for some in (*times[1:], tf32))
    row(workload.name, *spreads, *ratios, f"{memory / 1e6:,.0f}", f"{min(t[1] for t in trials.values()) / 1e6:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMED)}, or seeds of random nets")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.15, help="for each contestant in a round")
    options, began = parser.parse_args(), time.perf_counter()
    print(f"{torch.cuda.get_device_name()}, CuPy {cupy.__version__}, PyTorch {torch.__version__}.")
    print("Microseconds a step: median (least–most).\n")
    ratios = (f"{peer} ÷ Gradwire" for peer in ("Eager", "Graphs", "Graphs with TF32"))
    heading("Workload", "Gradwire", "PyTorch eager", "PyTorch, CUDA graphs", *ratios, "Gradwire, MB", "PyTorch, MB")
    for name in options.names or NAMED:
        compare(workload_called(name), options)
    print(f"\nMeasured in {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
