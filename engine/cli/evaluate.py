"""`gradwire evaluate`"""

import argparse
from pathlib import Path

import numpy as np

from engine.cli.options import add_device, add_model, device_for, open_trained
from engine.cli.output import Result, progress_bar
from engine.cli.scores import scores_text
from engine.data.encode import encode_file
from engine.errors import UserError
from engine.training.measures import measure


def arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled rows or images")
    add_device(parser)


def run(options: argparse.Namespace) -> Result:
    model = open_trained(options)
    with progress_bar() as report:
        network = model.network(device_for(options, model.analysis(), report))
        labelled = network.encoder.schema.y_shape is not None
        encoded = encode_file(
            network.encoder, options.data.absolute(), labelled=labelled, dtype=network.device.dtype, progress=report
        )
        scores = measure(network, network.rows(encoded.x, encoded.y), np.arange(len(encoded.x)), model.state.baseline)
    if scores is None:
        raise UserError(f"{options.data.name} has no labelled rows.")
    return Result(scores | {"notes": encoded.notes}, scores_text({options.data.name: scores}), encoded.notes)
