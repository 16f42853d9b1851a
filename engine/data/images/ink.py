"""The strokes in a scan or a photo of a drawing."""

import numpy as np

STROKE_SHARE = 0.125
"""MNIST's strokes are about 2.5 of its digits' 20 pixels wide, so the pen is scaled to the drawing."""
SCAN_SIDE = 600


def ink_in(picture: np.ndarray) -> np.ndarray:
    """Where `[channels, height, width]` stands out from its paper, with thin lines made as wide as the pen."""
    from scipy import ndimage

    grey = picture.mean(0, np.float32)
    middle = grey[tuple(slice(side // 5, side - side // 5) for side in grey.shape)]
    if np.median(middle) < (middle.min() + middle.max()) / 2:
        grey = -grey  # Chalk on a board.
    # Closing fills in whatever is narrow and dark, and leaves shadows and the desk as they are.
    reach = max(grey.shape) // 3
    contrast = ndimage.grey_closing(np.pad(grey, reach, "edge"), reach)[reach:-reach, reach:-reach] - grey
    if not (ink := contrast > (np.median(contrast) + contrast.max()) / 2).any():
        return ink
    # Specks, and corners of the desk, would count towards the drawing's size.
    parts = ndimage.label(ink, np.ones((3, 3)))[0]
    sizes = np.bincount(parts[ink])
    kept = sizes >= 0.05 * sizes.max()
    inside = kept & ~np.isin(np.arange(len(sizes)), np.concatenate([*parts[[0, -1]], *parts.T[[0, -1]]]))
    ink = (inside if inside.any() else kept)[parts]
    size = max(np.ptp(along) + 1 for along in np.nonzero(ink))
    width = 2 * np.percentile(ndimage.distance_transform_edt(ink)[ink], 90)
    growth = max(STROKE_SHARE * size - width, 0) / (1 - STROKE_SHARE) / 2
    return np.asarray(ndimage.distance_transform_edt(~np.pad(ink, int(growth) + 1)) <= growth)
