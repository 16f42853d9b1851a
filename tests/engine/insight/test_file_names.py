import numpy as np
from PIL import Image

from engine.insight.results import ExamplesQuery
from engine.live.messages import UseDevice
from tests.support.insight import Trainer
from tests.support.nets import affine, chain


def write(folder, first):
    for shade in range(first, first + 20):
        (folder / "ab"[shade % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((4, 4), shade, np.uint8)).save(folder / "ab"[shade % 2] / f"{shade}.png")
    return str(folder)


def test_each_mistaken_image_has_its_own_file_name_or_none(tmp_path):
    data = {"source": write(tmp_path / "train", 0), "test_source": write(tmp_path / "test", 100)}
    trainer = Trainer(chain({"a": affine(), "loss": "softmax_loss"}, data=data))
    for split in ("training", "test"):
        shown = trainer.ask(ExamplesQuery(split))
        shades = shown.pictures[:, 0, 0, 0].tolist()
        assert shades and shown.columns["file"] == [f"{'ab'[shade % 2]}/{shade}.png" for shade in shades]
    (tmp_path / "train/a/0.png").rename(tmp_path / "train/b/0.png")
    assert "file" not in trainer.do(UseDevice("numpy")).ask(ExamplesQuery("training")).columns
