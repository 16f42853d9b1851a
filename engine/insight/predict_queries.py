"""Using the network: on a typed row, a drawing, a picture or a whole file."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.data.encoding.encode import Encoded, Reading, encode_drawing, encode_file, encode_row, encode_scan
from engine.data.encoding.encoder import Encoder
from engine.data.encoding.match import Undecided
from engine.data.encoding.row_warnings import commonest_causes
from engine.data.words import count
from engine.errors import UserError
from engine.files import refuse_overwriting, write_bytes
from engine.insight.origin import find_origin
from engine.insight.query import Context, Query
from engine.insight.report import write_report
from engine.insight.report_scores import Scored, score_file, score_splits
from engine.sweep.table import Table
from engine.training.answers import decisions, in_user_units, probabilities
from engine.training.network import Network
from engine.training.predictions import csv_text, prediction_columns
from engine.training.state import RunState

MOST_SHOWN = 5


@dataclass(frozen=True)
class Answer:
    title: str
    """The class, or the one value."""
    parts: list[tuple[str, float]]
    """The likeliest classes or labels with their probabilities, or the first values."""
    chances: bool
    warning: str
    seen: np.ndarray | None
    """An image as the network gets it: `[height, width, 3]` bytes."""


def _state(context: Context) -> RunState:
    return context.held or context.run.state(copy=False)


@dataclass(frozen=True)
class PredictOne(Query):
    interval = 0.1
    given: dict[str, str] | np.ndarray | Path
    """A row as typed, the ink of a drawing, or a picture's file."""
    as_drawing: bool = False

    @cached_property
    def _encoded(self) -> list[tuple[Encoder, Encoded]]:
        """For the latest encoder, so that a picture is not read again as training goes on."""
        return []

    def answer(self, context: Context) -> Answer:
        network = context.network
        encoder, dtype = network.encoder, network.device.dtype
        if not self._encoded or self._encoded[0][0] is not encoder:
            if isinstance(self.given, dict):
                encoded = encode_row(encoder, self.given, dtype)
            elif isinstance(self.given, Path) and self.as_drawing:
                encoded = encode_scan(encoder, self.given, dtype)
            elif isinstance(self.given, Path):
                encoded = encode_file(encoder, self.given, labelled=False, dtype=dtype)
            else:
                encoded = encode_drawing(encoder, self.given, dtype)
            self._encoded[:] = [(encoder, encoded)]
        return answer_for(network, self._encoded[0][1])


def answer_for(network: Network, encoded: Encoded) -> Answer:
    raw, reading, schema = network.predict(encoded.x[:1]), network.readout, network.encoder.schema
    if not np.isfinite(raw).all():
        raise UserError("The network's output for this is not a finite number.")
    if reading.task == "values":
        values = in_user_units(network, raw)[0].tolist()
        named = reading.target == (network.analysis.input, "y") and len(schema.targets) == len(values)
        names = schema.targets if named else [f"output {place + 1}" for place in range(len(values))]
        parts = list(zip(names, values, strict=True))
        title = f"{len(values):,} values"
    else:
        chances, decided = probabilities(reading, raw)[0], decisions(reading, raw)[0]
        names = schema.classes or schema.targets
        parts = [(names[place], float(chances[place])) for place in np.argsort(-chances, kind="stable")]
        title = names[decided] if schema.classes else ", ".join(np.array(names)[decided > 0]) or "none of the labels"
    seen = None
    if pixels := network.encoder.pixels:
        image = encoded.x[0][[0, 1, 2] if schema.x_shape[0] >= 3 else [0, 0, 0]].transpose(1, 2, 0)
        seen = np.ascontiguousarray((image / pixels.white).clip(0, 1) * 255, np.uint8)
    return Answer(title, parts[:MOST_SHOWN], reading.task != "values", encoded.warnings[0], seen)


@dataclass(frozen=True)
class PredictFile(Query):
    path: Path
    out: Path
    reading: Reading = field(default_factory=dict)

    def answer(self, context: Context) -> list[str] | Undecided:
        """Sentences on what was done, or what the user has to settle first."""
        refuse_overwriting(self.out, self.path, *context.graph.data_paths())
        network, report = context.network, context.report
        encoder, dtype = network.encoder, network.device.dtype
        try:
            encoded = encode_file(
                encoder, self.path, labelled=False, dtype=dtype, progress=report, reading=self.reading, asking=True
            )
        except Undecided as doubt:
            return doubt
        raw = network.predict(encoded.x, lambda share: report("Predicting", share))
        text = csv_text(prediction_columns(network, encoded, raw))
        report("Writing", None)
        write_bytes(self.out, text.encode())
        warned = sum(map(bool, encoded.warnings))
        done = f"Wrote {count(len(raw), 'prediction')} to {self.out.name}" + f", {warned:,} with a warning" * bool(
            warned
        )
        return [f"{done}.", *commonest_causes(encoded.causes, 2), *encoded.notes]


@dataclass(frozen=True)
class ScoreFile(Query):
    path: Path
    reading: Reading = field(default_factory=dict)

    def answer(self, context: Context) -> tuple[Scored, int] | Undecided:
        """The score and the epoch that the weights are from, or what the user has to settle first."""
        state = _state(context)
        try:
            scored, _ = score_file(
                context.network, state, self.path, context.report, self.reading, loaded=context.loaded, asking=True
            )
        except Undecided as doubt:
            return doubt
        return scored, state.progress.best_epoch if state.progress.restored else state.progress.epoch


@dataclass(frozen=True)
class WriteReport(Query):
    out: Path
    title: str
    scored: ScoreFile | None = None
    """Labelled rows to score beside the splits."""
    sweep: tuple[Table, int] | None = None

    def answer(self, context: Context) -> None:
        network, state, report = context.network, _state(context), context.report
        refuse_overwriting(self.out, *context.graph.data_paths())
        if not state.progress.trained:
            raise UserError("There is nothing to report yet: train the network first.")
        if file := self.scored:
            scored, origin = score_file(network, state, file.path, report, file.reading, loaded=context.loaded)
        else:
            scored, origin = None, find_origin(network.analysis, state, report, None, context.loaded)
        splits = score_splits(network, origin, state, report) if origin else []
        write_report(self.out, self.title, network, state, origin, [*splits, *filter(None, [scored])], self.sweep)
