"""Prints Markdown tables of training speed and memory. Needs the `peers` group, and Linux."""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.training import gradwire_peer
from benchmarks.training.contestants import CORES, Command, Setup, sgemm_flops, train, train_command
from benchmarks.training.workloads import MEMORY_WORKLOADS, TANH, WORKLOADS, Workload, affine, random_workload
from engine.program.steps import training_step

TRIAL_SECONDS = 0.08
LARGE = 1e9
"""In a step of more operations, neither a second thread nor a call from Python costs anything that shows."""


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def micro(seconds: float) -> str:
    return f"{seconds * 1e6:,.0f}" if seconds >= 1e-4 else f"{seconds * 1e6:.3g}"


def interleaved(timers: list[Callable[[float], float]], options: argparse.Namespace) -> list[list[float]]:
    rounds = [[timer(options.seconds) for timer in timers] for _ in range(options.rounds)]
    return [list(times) for times in zip(*rounds, strict=True)]


def fastest(workload: Workload, library: str, choices: list[str], *always: str) -> Setup:
    """Tries each option in turn and keeps it if it helps, then likewise one thread, unless the work is large."""
    best = Setup(library, CORES, always)
    for choice in [*choices, *[""] * (workload.flops < LARGE)]:
        other = replace(best, options=(*best.options, choice)) if choice else replace(best, threads=1)
        best = min(best, other, key=lambda setup: min(setup.seconds_a_step(workload, TRIAL_SECONDS) for _ in range(2)))
    return best


def layouts(workload: Workload) -> list[str]:
    return ["channels-last"] * (len(workload.shape) == 3)


def speed(options: argparse.Namespace, folder: Path) -> None:
    """The named workloads, each peer in its best set-up."""
    ceiling = sgemm_flops()
    print(f"{CORES} cores, sgemm ceiling {ceiling / 1e9:.0f} GFLOP/s. Microseconds a step: median (least–most).\n")
    heading("Workload", "Gradwire", "PyTorch", "JAX", "Fastest peer ÷ Gradwire", "Share of ceiling", "Best set-ups")
    for workload in (WORKLOADS[name] for name in options.names or WORKLOADS):
        pools = any(settings.get("mode") == "max" for _, settings in workload.layers)
        peers = [
            fastest(workload, "torch", [*layouts(workload), "compile"]),
            fastest(workload, "jax", ["pool by reshape"] * pools + ["scan"] * (workload.flops < LARGE)),
        ]
        timers = [Command(workload.write(folder)).seconds_a_step, *(partial(p.seconds_a_step, workload) for p in peers)]
        times = interleaved(timers, options)
        ours, *theirs = map(median, times)
        spreads = (f"{micro(median(some))} ({micro(min(some))}–{micro(max(some))})" for some in times)
        share = workload.flops / ours / ceiling
        row(workload.name, *spreads, f"{min(theirs) / ours:.2f}", f"{share:.0%}", "; ".join(map(str, peers)))


def random_nets(options: argparse.Namespace, folder: Path) -> None:
    """Nets drawn from the named seeds, against eager PyTorch at its best thread count and layout."""
    heading("Net", "Input", "Batch", "Training, µs", "PyTorch ÷ Gradwire", "Prediction, µs", "PyTorch ÷ Gradwire")
    ratios: list[list[float]] = []
    for workload in map(random_workload, map(int, options.names or range(40))):
        trainer, predictor = (fastest(workload, "torch", layouts(workload), *mode) for mode in ((), ("predict",)))
        command = Command(workload.write(folder), trainer.seconds_a_step(workload, 0) * workload.steps / 2)
        others = (partial(s.seconds_a_step, workload) for s in (trainer, Setup("gradwire", CORES), predictor))
        training, their_training, predicting, their_predicting = map(
            median, interleaved([command.seconds_a_step, *others], options)
        )
        ratios.append(pair := [their_training / training, their_predicting / predicting])
        shape = "×".join(map(str, workload.shape))
        row(
            workload.name, shape, workload.batch, micro(training), f"{pair[0]:.2f}", micro(predicting), f"{pair[1]:.2f}"
        )
    for name, some in zip(("Training", "Prediction"), zip(*ratios, strict=True), strict=True):
        print(f"\n{name}: least {min(some):.2f}, geometric mean {geometric_mean(some):.2f}, most {max(some):.2f}")


def peak_megabytes(command: list[str]) -> float:
    """Through a small process in between, since a child's peak starts from its parent's size."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", script, *command])) * 1024 / 1e6


def memory(options: argparse.Namespace, folder: Path) -> None:
    """The peak resident size of a whole process that trains for an epoch on 8-bit images."""
    heading("Workload", "Gradwire, MB", "PyTorch, MB")
    for number, workload in enumerate(MEMORY_WORKLOADS):
        script = "from benchmarks.training import torch_peer, workloads; "
        script += f"torch_peer.prepare(workloads.MEMORY_WORKLOADS[{number}], ())()"
        commands = train_command(workload.write(folder), 1), [sys.executable, "-c", script]
        row(workload.name, *(f"{peak_megabytes(command):,.0f}" for command in commands))


def _deep(layers: int) -> Workload:
    return replace(WORKLOADS["table"], layers=[affine(32), TANH] * layers + [affine(2)], optimizer="sgd")


def scaling(options: argparse.Namespace, folder: Path) -> None:
    """Ten times the rows, and ten times the nodes."""
    table, lenet = WORKLOADS["table"], WORKLOADS["lenet"]

    heading("Change", "Before, ms an epoch", "After", "Ratio")
    for name, epochs, *pair in [
        ("table: 32,000 → 320,000 rows", 5, replace(table, steps=1000), replace(table, steps=10_000)),
        ("lenet: 1,280 → 12,800 rows", 5, replace(lenet, steps=20), replace(lenet, steps=200)),
        ("20 → 200 nodes", 20, _deep(10), _deep(100)),
        ("200 → 2,000 nodes", 5, _deep(100), _deep(1000)),
    ]:
        graphs = [replace(workload, name=str(place)).write(folder) for place, workload in enumerate(pair)]
        timers = [lambda _, graph=graph, epochs=epochs: train(graph, epochs)["seconds"] / epochs for graph in graphs]
        before, after = map(median, interleaved(timers, options))
        row(name, f"{before * 1e3:.3g}", f"{after * 1e3:.3g}", f"{after / before:.1f}")


def starting(options: argparse.Namespace, folder: Path) -> None:
    """What opening the device costs a new process with an empty cache and with a full one, and planning a program."""
    script = "import time, numpy, engine.program.steps, engine.backends.devices as d; start = time.perf_counter(); "
    script += "d.open_device('cpu', numpy.dtype('float32')); print(time.perf_counter() - start)"
    heading("Step", "Milliseconds")
    for name in ("First start, compiling", "Later starts"):
        seconds = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"XDG_CACHE_HOME": str(folder)}
        )
        row(name, f"{float(seconds) * 1e3:,.0f}")
    deep = (replace(_deep(layers), name=f"{2 * layers:,} nodes") for layers in (100, 1000))
    for workload in (*WORKLOADS.values(), *deep):
        run = gradwire_peer.start(workload)
        program = training_step(run.analysis, run.network.readout)
        times = timeit.repeat(partial(run.device.bind, program, run.batch, run.store.arrays), number=1)
        row(f"Planning {workload.name}", f"{median(times) * 1e3:.3g}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, run, rounds, seconds in [
        ("speed", speed, 5, 0.7),
        ("random", random_nets, 3, 0.25),
        ("memory", memory, 0, 0),
        ("scaling", scaling, 3, 0),
        ("start", starting, 0, 0),
    ]:
        command = commands.add_parser(name, help=run.__doc__)
        command.set_defaults(run=run)
        if rounds:
            command.add_argument("--rounds", type=int, default=rounds)
            command.set_defaults(seconds=seconds)
        if seconds:
            command.add_argument("names", nargs="*")
            command.add_argument("--seconds", type=float, default=seconds, help="for each contestant in a round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.run(options, Path(folder))


if __name__ == "__main__":
    main()
