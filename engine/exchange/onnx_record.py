"""The metadata of an exported ONNX model: how to use it, and what an import needs to restore its preprocessing."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from engine.exchange.design import Design

DOMAIN = "gradwire"
NEIGHBORS = "NearestNeighbors"


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    encoder: dict[str, Any]
    encoded: str
    raw: str
    """The tensors between which the network lies, inside its scaling."""
    ids: dict[str, str]
    """For each operator, the node whose output it gives, or ""."""
    loss: str | None
    target: Literal["x", "y"] | None
    training: dict[str, Any]


def describe(design: Design, encoded: str, raw: str, ids: dict[str, str]) -> dict[str, Any]:
    analysis, reading, encoder = design.analysis, design.readout, design.encoder
    target = reading.target[1] if reading.target in (design.x, design.y) and reading.target else None
    record = {
        "encoder": encoder.to_json(),
        "encoded": encoded,
        "raw": raw,
        "ids": ids,
        "loss": design.graph[reading.judge].type if reading.judge and target else None,
        "target": target,
        "training": analysis.training.written(),
    }
    return {
        "features": design.schema.features,
        "columns": [coding.name for coding in encoder.inputs],
        "categories": {coding.name: coding.categories for coding in encoder.inputs if coding.kind == "category"},
        "gaps": {coding.name: coding.fill for coding in encoder.inputs if coding.kind != "category"},
        "white": encoder.pixels and encoder.pixels.white,
        "targets": design.schema.targets,
        "classes": design.schema.classes,
        "link": reading.link,
        DOMAIN: Record.model_validate(record).model_dump(),
    }


def read(metadata: Mapping[str, str]) -> Record | None:
    try:
        return Record.model_validate_json(metadata.get(DOMAIN, ""))
    except ValidationError:
        return None
