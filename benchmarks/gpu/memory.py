"""The most GPU memory that each contestant's allocator holds while training, each in a new process."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.gpu.workloads import USUAL, workload_called
from benchmarks.training import gradwire_peer
from benchmarks.training.__main__ import heading, row


def ours(name: str) -> int:
    run = gradwire_peer.start(workload_called(name), "cuda")
    run.advance(2 * run.steps_per_epoch)
    return run.device.cupy.get_default_memory_pool().total_bytes()


def theirs(name: str, channels_last: bool) -> tuple[int, int]:
    """Held, and in use. Eager, and after cuDNN has finished trying algorithms, which takes far more."""
    import torch

    from benchmarks.gpu.contestants import pytorch

    epoch = pytorch(workload_called(name), channels_last=channels_last)
    epoch()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    epoch()
    return torch.cuda.max_memory_reserved(), torch.cuda.max_memory_allocated()


def main() -> None:
    heading("Workload", "Gradwire, MB", "PyTorch, MB", "Of that, in use")
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        jobs = {}
        for name in sys.argv[1:] or USUAL:
            layouts = {False, len(workload_called(name).shape) == 3}
            jobs[name] = pool.submit(ours, name), [pool.submit(theirs, name, layout) for layout in layouts]
        for name, (job, peers) in jobs.items():
            row(name, *(f"{size / 1e6:,.0f}" for size in (job.result(), *min(peer.result() for peer in peers))))


if __name__ == "__main__":
    main()
