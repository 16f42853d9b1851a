import numpy as np
import pytest

from engine.ir import random
from tests.support.nets import BACKENDS, affine, chain, dataset_of, start, weights_of

torch = pytest.importorskip("torch")
THEIRS = {
    "sgd": lambda weights: torch.optim.SGD(weights, 0.02),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.02, momentum=0.8),
    "nesterov": lambda weights: torch.optim.SGD(weights, 0.02, momentum=0.8, nesterov=True),
    "rmsprop": lambda weights: torch.optim.RMSprop(weights, 0.02),
    "adam": lambda weights: torch.optim.Adam(weights, 0.02),
}
SCHEDULES = {
    "constant": lambda optimizer: torch.optim.lr_scheduler.ConstantLR(optimizer, 1),
    "step": lambda optimizer: torch.optim.lr_scheduler.StepLR(optimizer, 4 * 5),
    "cosine": lambda optimizer: torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 50),
}


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("float64", 1e-9)])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("optimizer", THEIRS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_optimizer_follows_pytorch_for_fifty_steps(backend, optimizer, schedule, precision, tolerance):
    rng = np.random.default_rng(0)
    rows = 40 if schedule == "cosine" else 37  # PyTorch counts steps, so it cannot weigh a short batch less.
    x, y = rng.normal(size=(rows, 4)), rng.integers(3, size=rows)
    nodes = {"0": affine(6), "1": "tanh", "2": affine(), "loss": "softmax_loss"}
    training = {"learning_rate": 0.02, "momentum": 0.8, "batch_size": 8, "epochs": 10, "l2": 0.01}
    graph = chain(nodes, optimizer=optimizer, schedule=schedule, precision=precision, **training)
    run = start(graph, dataset_of(x, y, classes=3), backend)

    net = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh(), torch.nn.Linear(6, 3)).double()
    net.load_state_dict({".".join(slot): torch.tensor(weight) for slot, weight in weights_of(run).items()})
    theirs = THEIRS[optimizer](net.parameters())
    scheduler = SCHEDULES[schedule](theirs)
    for order in random.permutations(random.stream(0, "", "shuffle"), range(10), rows):
        for batch in np.split(order, range(8, rows, 8)):
            theirs.zero_grad()
            loss = torch.nn.functional.cross_entropy(net(torch.tensor(x[batch])), torch.tensor(y[batch]))
            (loss + 0.01 * (net[0].weight.square().sum() + net[2].weight.square().sum())).backward()
            theirs.step()
            scheduler.step()
            run.advance(1)
            for slot, weight in weights_of(run).items():
                assert np.abs(weight - net.state_dict()[".".join(slot)].numpy()).max() < tolerance, run.progress.step
    assert run.finished and run.progress.step == 50
