"""The preprocessing for a net that was trained elsewhere and now meets the user's data."""

from dataclasses import replace

import numpy as np

from engine.data.encoding.encoder import Coding, Encoder
from engine.errors import UserError
from engine.ir.schema import shape_text


def adopted(own: Encoder, fitted: Encoder, *, keep_scaling: bool) -> Encoder:
    """`fitted` with the net's `own` encoding wherever that applies, so that it goes on from what it has learned."""
    if _names(own.inputs) == _names(fitted.inputs) and own.inputs and keep_scaling:
        features = [(feature, coding.name) for coding in own.inputs for feature in coding.features]
        names, columns = zip(*features, strict=True)
        schema = replace(fitted.schema, x_shape=own.schema.x_shape, features=names, columns=columns)
        fitted = replace(fitted, schema=schema, inputs=own.inputs)
    elif keep_scaling:
        fitted = replace(fitted, inputs=_scaled_like(own.inputs, fitted.inputs))
    if fitted.schema.x_shape != own.schema.x_shape:
        raise UserError(
            f"The imported net takes rows of {shape_text(own.schema.x_shape)} values, but this data's are "
            f"{shape_text(fitted.schema.x_shape)}: choose features or a size to match."
        )
    if keep_scaling and own.pixels and fitted.pixels:
        fitted = _with_image_scaling(own, fitted)
    # Classes that were only assumed, and so never counted, do not outlast data that has fewer.
    if own.schema.class_counts and fitted.schema.classes and set(fitted.schema.classes) <= set(own.schema.classes):
        counts = dict(zip(fitted.schema.classes, fitted.schema.class_counts, strict=True))
        classes = own.schema.classes
        schema = replace(
            fitted.schema,
            y_shape=(len(classes),),
            classes=classes,
            class_counts=tuple(counts.get(c, 0) for c in classes),
        )
        return replace(fitted, schema=schema, outputs=(replace(fitted.outputs[0], categories=classes),))
    return replace(fitted, outputs=_scaled_like(own.outputs, fitted.outputs)) if keep_scaling else fitted


def _names(codings: tuple[Coding, ...]) -> list[tuple[str, str]]:
    return [(coding.name, coding.kind) for coding in codings]


def _scaled_like(own: tuple[Coding, ...], fitted: tuple[Coding, ...]) -> tuple[Coding, ...]:
    """By position. Where the net has no scaling of its own, it works in the user's units."""
    known = own if [c.kind for c in own] == [c.kind for c in fitted] else [Coding("")] * len(fitted)
    return tuple(replace(new, center=old.center, scale=old.scale) for new, old in zip(fitted, known, strict=True))


def _with_image_scaling(own: Encoder, fitted: Encoder) -> Encoder:
    assert own.pixels and fitted.pixels
    pixels, channels = fitted.pixels, own.schema.x_shape[0]
    if pixels.storage == own.pixels.storage == "float":
        pixels = replace(pixels, white=own.pixels.white)  # Arrays of floats reach the net as they always have.
    gain = np.array(own.schema.gain or [1.0] * channels) * own.pixels.white / pixels.white
    schema = replace(fitted.schema, gain=tuple(gain.tolist()), offset=own.schema.offset or (0.0,) * channels)
    return replace(fitted, schema=schema, pixels=pixels)
