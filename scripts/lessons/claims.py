"""Finds a lesson's claims."""

from scripts.lessons import images, linear, networks, representations
from scripts.lessons.trying import Claim

MINUTES = ("lenet", "augmented")
SECONDS = ("dropout", "convnet", "all_conv", "inception_small", "resnet_small")
LARGE = ("alexnet", "zfnet", "googlenet", "vgg16", "resnet18")
SLOW = (*MINUTES, *SECONDS, *LARGE)


def claims_of(name: str) -> list[Claim]:
    module = next(module for module in (linear, networks, representations, images) if hasattr(module, name))
    return list(getattr(module, name)())
