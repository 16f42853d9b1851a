"""The CPU's workloads with epochs long enough for a GPU, and two large ones."""

from dataclasses import replace

from benchmarks.training.workloads import LARGE_WORKLOADS, WORKLOADS, Workload, random_workload

NAMED = {name: replace(workload, steps=160) for name, workload in WORKLOADS.items()}
NAMED |= {workload.name: workload for workload in LARGE_WORKLOADS}
USUAL = ("mlp", "lenet", "cifar", "vgg", "resnet18")


def workload_called(name: str) -> Workload:
    """A number is the seed of a random net."""
    return NAMED.get(name) or replace(random_workload(int(name)), steps=16)
