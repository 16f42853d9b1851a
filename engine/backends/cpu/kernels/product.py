"""The products that spread one number over a vector.

The first two sum `depth` channels in a pass, so that what they read again stays in cache. Unless
`items_are_outputs`, their item `i` is the patches from `shares[i]` to `shares[i + 1]`.
"""

from collections.abc import Iterator

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.patch import PATCH_WORDS, read_patch, runs
from engine.backends.cpu.kernels.terms import Pointer, Reals, Term, Words, smaller, where
from engine.backends.cpu.kernels.tiles import Block, Tiles


def _ranges(
    first: Term, last: Term, outputs: Term, shares: Pointer, items_are_outputs: Term
) -> list[tuple[Term, Term]]:
    """Of outputs, and of patches."""
    by_outputs = items_are_outputs > 0
    return [
        (where(by_outputs, first, 0), where(by_outputs, last, outputs)),
        (shares[where(by_outputs, 0, first)], shares[where(by_outputs, 1, last)]),
    ]


def _passes(code: Code, channels: Term, depth: Term, rectify: Term) -> Iterator[tuple[Term, Term, Term]]:
    """The first channel of each, its depth, and whether it rectifies, which only the last may."""
    for channel in code.range(0, channels, depth):
        yield channel, smaller(depth, channels - channel), where(channel + depth < channels, 0, rectify)


@kernel
def product(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    weight: Reals,
    by_output: Term,
    by_channel: Term,
    by_group: Term,
    bias: Reals,
    bias_step: Term,
    rectify: Term,
    groups: Term,
    outputs: Term,
    channels: Term,
    depth: Term,
    patches: Words,
    shares: Words,
    items_are_outputs: Term,
) -> None:
    """out[output, place] = bias[output] + Σ weight[output, channel, tap] · x[channel, place + tap], in each group."""
    tiles = Tiles(code, bias_by_lane=False)
    output_range, patch_range = _ranges(first, last, groups * outputs, shares, items_are_outputs)
    for group, low, high in code.pieces(*output_range, outputs):
        results, biases = out + group * outputs * out_pitch, bias + group * outputs * bias_step
        for channel, deep, rectifies in _passes(code, channels, depth, rectify):
            inputs, weights = (
                x + (group * channels + channel) * x_pitch,
                weight + (group * by_group + channel * by_channel),
            )
            for number in code.range(*patch_range):
                patch = read_patch(patches + number * PATCH_WORDS)
                for source, target in runs(patch):
                    block = Block(
                        out=results + target,
                        vectors=inputs + source,
                        factors=weights,
                        bias=biases,
                        out_row=out_pitch,
                        vector_channel=x_pitch,
                        factor_row=by_output,
                        factor_channel=by_channel,
                        bias_step=bias_step,
                        depth=deep,
                        taps=patches + patch.taps,
                        tap_count=patch.tap_count,
                        resume=channel,
                        rectify=rectifies,
                    )
                    tiles.cover(block, (low, high), (0, patch.run))


@kernel
def turned_product(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    weight: Reals,
    by_channel: Term,
    bias: Reals,
    bias_step: Term,
    rectify: Term,
    outputs: Term,
    channels: Term,
    depth: Term,
    patches: Words,
    shares: Words,
    items_are_outputs: Term,
) -> None:
    """out[place, output] = bias[output] + Σ weight[channel, tap, output] · x[channel, place + tap].

    Its vectors run along the outputs, so they are full whatever the batch. A tap's pair has the weight's offset first.
    """
    tiles = Tiles(code, bias_by_lane=True)
    output_range, patch_range = _ranges(first, last, outputs, shares, items_are_outputs)
    for channel, deep, rectifies in _passes(code, channels, depth, rectify):
        for number in code.range(*patch_range):
            patch = read_patch(patches + number * PATCH_WORDS)
            for source, target in runs(patch):
                block = Block(
                    out=out + target * out_pitch,
                    vectors=weight + channel * by_channel,
                    factors=x + (channel * x_pitch + source),
                    bias=bias,
                    out_row=patch.target_step * out_pitch,
                    vector_channel=by_channel,
                    factor_row=patch.source_step,
                    factor_channel=x_pitch,
                    bias_step=bias_step,
                    depth=deep,
                    taps=patches + patch.taps,
                    tap_count=patch.tap_count,
                    resume=channel,
                    rectify=rectifies,
                )
                tiles.cover(block, (0, patch.run), output_range)


@kernel
def turned_outer(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    gradient: Reals,
    gradient_pitch: Term,
    x: Reals,
    x_pitch: Term,
    outputs: Term,
    filter_taps: Term,
    patches: Words,
    patch_count: Term,
) -> None:
    """out[channel, tap, output] = Σ x[channel, place + tap] · gradient[place, output]. An item is a channel.

    A patch belongs to one tap of the filter, and its own `taps` are where each of its runs starts.
    """
    tiles, by_channel, zero = Tiles(code, bias_by_lane=False), filter_taps * out_pitch, code.whole(0)
    for offset, mask in code.vectors((last - first) * by_channel):
        (out + (first * by_channel + offset)).store(code.vector(0), mask)
    for number in code.range(0, patch_count):
        patch = read_patch(patches + number * PATCH_WORDS)
        block = Block(
            out=out + patch.filter_tap * out_pitch,
            vectors=gradient + patch.target * gradient_pitch,
            factors=x + patch.source,
            bias=out,
            out_row=by_channel,
            vector_channel=patch.target_step * gradient_pitch,
            factor_row=x_pitch,
            factor_channel=patch.source_step,
            bias_step=zero,
            depth=patch.run,
            taps=patches + patch.taps,
            tap_count=patch.tap_count,
            resume=code.whole(1),
            rectify=zero,
        )
        tiles.cover(block, (first, last), (0, outputs))
