"""The claims of the lessons on convolutional networks. Each function is named for its lesson."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.data.formats.download import is_downloaded
from engine.graph.analysis import Analysis
from engine.graph.meaning import difference
from engine.ir.schema import shape_text
from engine.training.model_file import SUFFIX, read_model
from engine.training.run import Run
from scripts.lessons.trying import Claim, NoData, accuracy, carried, lesson, score, start, trained, values, weights


def _parameters(analysis: Analysis, id: str) -> int:
    return sum(weight.size for weight in analysis.weights[id].values())


def _change_by_shift(run: Run, id: str) -> float:
    """How much a node's values change, against their size, when validation digits move a pixel to the right."""
    x = run.dataset.x[run.dataset.validation[:256]]
    before, after = values(run, id, x), values(run, id, np.roll(x, 1, -1))
    return float(np.linalg.norm(after - before) / np.linalg.norm(before))


def convnet() -> Iterator[Claim]:
    run = trained(lesson("convnet"))
    shapes = [run.analysis.shape(id) for id in ("data", "conv", "pool", "scores")]
    right = score(run)["accuracy"]
    yield Claim(
        "3×32×32 → 12×32×32 → 12×16×16 → 10, and over 93% right",
        f"{' → '.join(map(shape_text, shapes))}; {right:.1%}",
        shapes == [(3, 32, 32), (12, 32, 32), (12, 16, 16), (10,)] and right > 0.93,
    )
    shared, dense = _parameters(run.analysis, "conv"), (math.prod(shapes[0]) + 1) * math.prod(shapes[1])
    yield Claim(
        "336 parameters in place of a dense layer's 37.8 million",
        f"{shared} and {dense:,}",
        shared == 336 and round(dense, -5) == 37_800_000,
    )
    none, small = _change_by_shift(run, "bend"), _change_by_shift(run, "pool")
    large = _change_by_shift(carried(run, pool={"size": 8}), "pool")
    yield Claim(
        "A shift of one pixel changes the maps less after pooling",
        f"by {none:.0%} before, {small:.0%} after 2×2, {large:.0%} after 8×8",
        none > small > large,
    )


def all_conv() -> Iterator[Claim]:
    run = trained(lesson("all_conv"))
    shape, right = run.analysis.shape("shrink"), score(run)["accuracy"]
    yield Claim(
        "A stride gives the same 12×16×16, and over 93% right",
        f"{shape_text(shape)}; {right:.1%}",
        shape == (12, 16, 16) and right > 0.93,
    )


def on_mnist(name: str) -> Run:
    """Trained. A model of this very graph in the folder $GRADWIRE_LESSON_MODELS is taken up where it stopped."""
    if not is_downloaded("mnist"):
        raise NoData("run gradwire download mnist")
    graph, folder = lesson(name), os.environ.get("GRADWIRE_LESSON_MODELS")
    model = read_model(path) if folder and (path := Path(folder, name + SUFFIX)).exists() else None
    run = start(graph, model.state if model and not difference(model.graph, graph) else None)
    run.advance()
    return run


def _test_errors(name: str, most: int) -> Claim:
    found = score(on_mnist(name), "test")
    errors = round((1 - found["accuracy"]) * found["rows"])
    return Claim(f"At most {most} errors on MNIST's test set", f"{errors} of {found['rows']:,}", errors <= most)


def lenet() -> Iterator[Claim]:
    yield _test_errors("lenet", 82)


def augmented() -> Iterator[Claim]:
    yield _test_errors("augmented", 50)


def _useful(name: str) -> Claim:
    right = accuracy(lesson(name))
    return Claim("Over 96% right from 3,500 digits", f"{right:.1%}", right > 0.96)


def inception_small() -> Iterator[Claim]:
    yield _useful("inception_small")


def resnet_small() -> Iterator[Claim]:
    yield _useful("resnet_small")


def _full_size(run: Run, parameters: int, first: str) -> Claim:
    before = weights(run, first)
    run.advance(1)
    moved = np.abs(weights(run, first) - before).max()
    total, (classes,) = run.analysis.total_parameters, run.analysis.shape("scores")
    return Claim(
        f"{parameters:,} parameters, 1,000 classes, and a training step reaches the first layer",
        f"{total:,}; {classes:,}; its weights move by up to {moved:.0e}",
        (total, classes) == (parameters, 1000) and 0 < moved < 1 and not run.progress.divergence,
    )


def alexnet() -> Iterator[Claim]:
    run = start(lesson("alexnet"))
    shapes = [run.analysis.shape(id) for id in ("crop", "c1_conv")]
    sizes = [weights(run, "c1_conv", array).size for array in ("weight", "bias")]
    yield Claim(
        "3×227×227 → 96×55×55, with 34,848 weights and 96 biases",
        f"{' → '.join(map(shape_text, shapes))}; {sizes[0]:,} and {sizes[1]}",
        shapes == [(3, 227, 227), (96, 55, 55)] and sizes == [34_848, 96],
    )
    yield _full_size(run, 60_965_224, "c1_conv")


def zfnet() -> Iterator[Claim]:
    yield _full_size(start(lesson("zfnet")), 62_357_608, "c1_conv")


def googlenet() -> Iterator[Claim]:
    yield _full_size(start(lesson("googlenet")), 6_998_552, "c1_conv")


def vgg16() -> Iterator[Claim]:
    yield _full_size(start(lesson("vgg16")), 138_357_544, "c1_1_conv")


def resnet18() -> Iterator[Claim]:
    yield _full_size(start(lesson("resnet18")), 11_689_512, "stem_conv")
