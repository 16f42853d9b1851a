"""How far one step's gradients are from PyTorch's in float64, for Gradwire and for PyTorch in float32 and TF32."""

import sys
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from benchmarks.gpu.workloads import workload_called
from benchmarks.training import gradwire_peer
from benchmarks.training.__main__ import heading, row
from benchmarks.training.torch_peer import build
from benchmarks.training.workloads import Workload
from engine.program.lowering import array_name
from engine.program.optimizers import ADAM_DECAYS


def pytorch(workload: Workload, weights: list[np.ndarray], dtype: torch.dtype, *, tf32: bool = False) -> np.ndarray:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
    net = build(workload.layers, workload.shape).to("cuda", dtype)
    for parameter, weight in zip(net.parameters(), weights, strict=True):
        parameter.data.copy_(torch.from_numpy(weight))
    x, y = (torch.from_numpy(array).cuda() for array in workload.data())
    functional.cross_entropy(net(x.to(dtype) / (255 if workload.stored == "uint8" else 1)), y).backward()
    return torch.cat([parameter.grad.ravel() for parameter in net.parameters()]).double().cpu().numpy()


def main() -> None:
    heading("Workload", "Gradwire", "PyTorch, float32", "PyTorch, TF32")
    for name in sys.argv[1:] or ("mlp", "lenet", "vgg", "resnet18"):
        workload = replace(workload_called(name), steps=1)
        run = gradwire_peer.start(workload, "cuda")
        slots = [slot for slot, weight in run.analysis.arrays.items() if weight.trains]
        slots.sort(key=lambda slot: (int(slot[0].rpartition("_")[2]), slot[1] == "bias"))
        weights = [run.store.read(array_name(slot)).copy() for slot in slots]
        run.advance(1)
        # After its first step, Adam's mean is a fixed share of the gradient.
        ours = np.concatenate([run.store.read(array_name(s, "mean")).ravel() for s in slots]) / (1 - ADAM_DECAYS[0])
        exact = pytorch(workload, weights, torch.float64)
        found = ours, *(pytorch(workload, weights, torch.float32, tf32=tf32) for tf32 in (False, True))
        row(name, *(f"{np.linalg.norm(each - exact) / np.linalg.norm(exact):.1e}" for each in found))


if __name__ == "__main__":
    main()
