import os
import subprocess
import sys

import pytest

from engine.paths import ROOT

TRAIN = """
import hashlib, os, sys
from engine import priority
from tests.support.nets import affine, chain, trained
if sys.argv[1] == "background":
    priority.go_to_background()
nodes = {"conv": ("conv", {"filters": 16}), "bend": "relu", "a": affine(256), "b": affine(), "loss": "softmax_loss"}
run = trained(chain(nodes, data={"source": "digits"}, epochs=1, batch_size=128), backend="cpu")
print(priority.is_in_background(), os.nice(0), hashlib.sha256(run.store.flat).hexdigest())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only there do threads give way")
def test_threads_that_give_way_train_to_the_same_bits():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    plain, background = (
        subprocess.check_output([sys.executable, "-c", TRAIN, how], cwd=ROOT, env=environment, text=True).split()
        for how in ("plain", "background")
    )
    assert background == ["True", str(min(19, int(plain[1]) + 10)), plain[2]]
