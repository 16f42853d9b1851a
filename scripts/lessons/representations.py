"""The claims of the lessons on what hidden layers learn. Each function is named for its lesson."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from engine.training.run import Run
from scripts.lessons.trying import (
    Claim,
    NoData,
    accuracy,
    carried,
    edited,
    lesson,
    listed,
    score,
    start,
    trained,
    trained_on,
    values,
)

RELATIONS = 4
KINGDOMS, FAMILIES = np.arange(8) // 4, np.arange(8) // 2
"""Of the items in the order of facts.csv: two each of trees, flowers, birds and fish."""


def autoencoder() -> Iterator[Claim]:
    run = trained(lesson("autoencoder"))
    right = int(((values(run, "copy") > 0.5) == run.dataset.x).all(axis=1).sum())
    nearest = pdist(values(run, "code")).min()
    yield Claim(
        "All eight patterns are copied, each by its own code",
        f"{right} of 8; the nearest codes are {nearest:.2f} apart",
        right == 8 and nearest > 0.3,
    )


def faces_folder() -> Path:
    folder = Path(os.environ.get("GRADWIRE_TEST_DATA", ""), "faces")
    if not folder.is_dir():
        raise NoData("set GRADWIRE_TEST_DATA to a folder that holds the CMU images in faces/")
    return folder


def faces() -> Iterator[Claim]:
    source = {"source": str(faces_folder())}
    known, strangers = (
        np.mean([accuracy(lesson("faces", data=source | {"group": group, "split_seed": seed})) for seed in range(4, 9)])
        for group in (None, "folder")
    )
    yield Claim("90% on new photos of the same people, over five splits", f"{known:.1%}", known >= 0.9)
    yield Claim("Strangers are harder", f"{strangers:.1%}", strangers < known)
    few, many = (accuracy(lesson("faces", data=source, hidden={"units": units})) for units in (3, 30))
    yield Claim("3 hidden units do about as well as 30", f"{few:.1%} and {many:.1%}", abs(few - many) < 0.05)


def _known(run: Run) -> np.ndarray:
    """The share of attributes that the net never gets wrong, among those true of 4 items, of 2 and of 1."""
    truth = run.dataset.y > 0
    right = ((values(run, "facts") > 0) == truth).all(axis=0)
    return np.array([right[truth.sum(axis=0) == items].mean() for items in (4, 2, 1)])


def _distance(concepts: np.ndarray, together: np.ndarray, apart: np.ndarray) -> float:
    """The mean distance between items that share a group in `together`, but not in `apart`."""
    return pdist(concepts)[(pdist(together[:, None]) == 0) & (pdist(apart[:, None]) > 0)].mean()


def semantic() -> Iterator[Claim]:
    run, parted = start(lesson("semantic")), dict[int, int]()
    levels = (np.zeros(8), KINGDOMS), (KINGDOMS, FAMILIES), (FAMILIES, np.arange(8))
    while not run.finished:
        run.advance(20)
        concepts = values(run, "concept")[::RELATIONS]
        for level, groups in enumerate(levels):
            if _distance(concepts, *groups) > 1:
                parted.setdefault(level, run.progress.epoch)
    epochs = [parted.get(level, np.inf) for level in range(3)]
    yield Claim(
        "Plants part from animals, then the families, then the items",
        f"a distance of 1 at epochs {listed(epochs, '.0f')}",
        epochs[0] < epochs[1] < epochs[2] < np.inf,
    )
    two, four = hierarchy.cut_tree(hierarchy.linkage(concepts, "average"), [2, 4]).T
    yield Claim(
        "The tree splits plants from animals, then trees from flowers and birds from fish",
        f"branches {''.join(map(str, two))}, then {''.join(map(str, four))}",
        np.array_equal([two, four], [KINGDOMS, FAMILIES]),
    )
    whole, mild, severe = (_known(carried(run, damage={"factor": factor})) for factor in (1, 0.5, 0.3))
    yield Claim(
        "Damage takes specific facts first (kingdom, family, item)",
        f"at 0.5: {listed(mild, '.0%')} kept; at 0.3: {listed(severe, '.0%')}",
        all(whole == 1) and mild[1] > 0.75 > mild[2] and severe[0] > 0.75 > severe[1] >= severe[2],
    )


def _next_stage(run: Run, **changes: Mapping[str, Any]) -> Run:
    return trained_on(run, edited(run.analysis.graph, **changes))


def layerwise() -> Iterator[Claim]:
    frozen, free, on, off = {"frozen": True}, {"frozen": False}, {"factor": 1}, {"factor": 0}
    second = _next_stage(trained(lesson("layerwise")), first=frozen, rebuild_2=on)
    third = _next_stage(second, second=frozen, classify=on)
    fourth = _next_stage(third, first=free, second=free, rebuild_1=off, rebuild_2=off)
    random = accuracy(lesson("layerwise", first=frozen, second=frozen, classify=on))
    pretrained, tuned = score(third)["accuracy"], score(fourth)["accuracy"]
    yield Claim(
        "Frozen pretrained layers beat frozen random ones, and fine-tuning adds more",
        f"random {random:.1%}, pretrained {pretrained:.1%}, tuned {tuned:.1%}",
        random + 0.2 < pretrained < tuned,
    )
    plain = accuracy(lesson("layerwise", classify=on, rebuild_1=off))
    yield Claim("This shallow net does as well without pretraining", f"{plain:.1%}", plain > tuned - 0.01)
