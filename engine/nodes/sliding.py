"""Where a window fits on an image."""

from dataclasses import replace
from typing import Literal

from engine.errors import UserError
from engine.ir.schema import shape_text
from engine.ir.values import Window
from engine.nodes.settings import pair


def slide(
    window: Window, image: tuple[int, int], padding: int | list[int] | Literal["same"], ceil: bool = False
) -> tuple[Window, tuple[int, int]]:
    """The window with its padding at the top and left, and the output's height and width."""
    reach = [(size - 1) * dilation + 1 for size, dilation in zip(window.size, window.dilation, strict=True)]
    before, output = [], []
    for axis, (side, stride) in enumerate(zip(image, window.stride, strict=True)):
        if padding == "same":
            count = -(-side // stride)
            margin = max(0, (count - 1) * stride + reach[axis] - side) // 2
        else:
            margin = pair(padding)[axis]
            count = (side + 2 * margin - reach[axis] + (stride - 1) * ceil) // stride + 1
            if ceil and (count - 1) * stride >= side + margin:
                count -= 1  # A window must start on the image or on its leading padding.
        if count < 1:
            raise UserError(
                f"A {shape_text(tuple(reach))} window does not fit on a {shape_text(image)} image: "
                "make it smaller, or add padding."
            )
        before.append(margin)
        output.append(count)
    return replace(window, padding=pair(before)), pair(output)
