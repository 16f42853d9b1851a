"""`gradwire predict`"""

import argparse
from pathlib import Path

import numpy as np

from engine.cli.options import add_device, add_model, advising, device_for, open_for_data
from engine.cli.output import Result, progress_bar
from engine.data.encoding.encode import encode_file
from engine.data.words import count
from engine.errors import UserError
from engine.files import refuse_overwriting, replacing, write_bytes
from engine.training.predictions import csv_text, output_values, prediction_columns


def arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="a table, an array, an image or a folder of images")
    add_device(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="a CSV file, or X.npy for the output node's values")


def run(options: argparse.Namespace) -> Result:
    (model, reading), out = open_for_data(options), options.out
    if out:
        refuse_overwriting(out, options.data, options.model, *model.graph.data_paths())
        if out.suffix.lower() not in (".csv", ".txt", ".npy", ""):
            raise UserError(
                f"Predictions are CSV text or a NumPy array: give {out.name} a name that ends in .csv or .npy."
            )
    with progress_bar() as report, advising(model):
        network = model.network(device_for(options, model.analysis(), report))
        path, dtype = options.data.absolute(), network.device.dtype
        encoded = encode_file(network.encoder, path, labelled=False, dtype=dtype, progress=report, reading=reading)
        raw = network.predict(encoded.x, lambda share: report("Predicting", share))
    data = {"rows": len(raw), "out": out and str(out), "notes": encoded.notes}
    if out and out.suffix.lower() == ".npy":
        with replacing(out) as scratch, scratch.open("wb") as file:
            np.save(file, output_values(network, raw))
    else:
        columns = prediction_columns(network, encoded, raw)
        if out:
            write_bytes(out, csv_text(columns).encode())
        elif options.json:
            return Result(data | {"columns": dict(columns)}, notes=encoded.notes)
        else:
            return Result(data, csv_text(columns), encoded.notes)
    return Result(data, f"Wrote predictions for {count(len(raw), 'row')} to {out}.", encoded.notes)
