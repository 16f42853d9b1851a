"""The strokes in a scan or a photo of a drawing."""

import numpy as np

STROKE_SHARE = 0.125
"""MNIST's strokes are about 2.5 of its digits' 20 pixels wide, so the pen is scaled to the drawing."""
SCAN_SIDE = 600


def ink_in(picture: np.ndarray) -> np.ndarray:
    """Where `[channels, height, width]` stands out from its paper, with thin lines made as wide as the pen."""
    from scipy import ndimage

    grey = picture.mean(0, np.float32)
    # A photo's paper is unevenly lit, so it is taken to be a plane through the picture's rim.
    places = np.stack([np.ones(grey.shape), *np.indices(grey.shape)], axis=-1)
    rim = np.ones(grey.shape, bool)
    rim[1:-1, 1:-1] = False
    contrast = np.abs(grey - places @ np.linalg.lstsq(places[rim], grey[rim])[0])
    if not (ink := contrast > max(0.5 * contrast.max(), 1e-3 * np.abs(grey).max())).any():
        return ink
    # Specks would count towards the drawing's size.
    parts = ndimage.label(ink, np.ones((3, 3)))[0]
    sizes = np.bincount(parts[ink])
    ink = (sizes >= 0.05 * sizes.max())[parts]
    size = max(np.ptp(along) + 1 for along in np.nonzero(ink))
    width = 2 * np.percentile(ndimage.distance_transform_edt(ink)[ink], 90)
    growth = max(STROKE_SHARE * size - width, 0) / (1 - STROKE_SHARE) / 2
    return np.asarray(ndimage.distance_transform_edt(~np.pad(ink, int(growth) + 1)) <= growth)
