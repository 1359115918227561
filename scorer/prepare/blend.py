"""Poisson blending of one building, safe for tiny ones and for those on the border."""

import numpy as np

from scorer.arrays import Array

# OpenCV erodes the mask by 3 pixels, and takes gradients forwards, so that the step into a
# building lies one pixel above and left of it. Dilating by 4 keeps the whole outline.
DILATION = 4
REACH = 3  # how far outside a building's box pixels change
MARGIN = 8  # OpenCV drops or shifts a mask that touches the edge of what it is given


def blend(background: Array, source: Array, left: int, top: int, mask: Array) -> Array:
    """A copy of `background` with the masked part of `source`, changed no further than REACH from its box."""
    import cv2

    height, width = mask.shape
    rows, columns = (
        np.pad(np.arange(length), MARGIN, "reflect")[start : start + size + 2 * MARGIN]
        for start, size, length in zip((top, left), mask.shape, background.shape, strict=False)
    )
    window = np.ix_(rows, columns)
    grown = cv2.dilate(np.pad(mask, MARGIN) * np.uint8(255), np.ones((2 * DILATION + 1,) * 2, np.uint8))
    x, y, w, h = cv2.boundingRect(grown)
    blended = cv2.seamlessClone(
        source[window], background[window], grown, (x + w // 2, y + h // 2), cv2.NORMAL_CLONE
    )

    y1, y2 = max(0, top - REACH), min(background.shape[0], top + height + REACH)
    x1, x2 = max(0, left - REACH), min(background.shape[1], left + width + REACH)
    result = background.copy()
    result[y1:y2, x1:x2] = blended[
        y1 - top + MARGIN : y2 - top + MARGIN, x1 - left + MARGIN : x2 - left + MARGIN
    ]
    return result
