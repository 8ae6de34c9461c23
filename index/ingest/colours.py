"""What someone wears, as numbers that are cheap to make and compare."""

import cv2
import numpy as np

from models.detection.boxes import Box
from models.detection.detector import Pixels

# Bands from head to foot, levels of each of red, green and blue, and a band's side in pixels.
_BANDS, _LEVELS, _BAND_SIDE = 4, 6, 12


def colours_of(pixels: Pixels, box: Box) -> np.ndarray:
    """Roots of colour shares in bands from head to foot, so that a dot product is Bhattacharyya's coefficient."""
    left, top, right, bottom = box
    inset = (right - left) // 5  # the sides of a box are mostly background
    body = pixels[top:bottom, left + inset : right - inset]
    small = cv2.resize(body, (_BAND_SIDE, _BAND_SIDE * _BANDS), interpolation=cv2.INTER_AREA)
    # Each pixel is shared between its nearest levels, so that a slight change of light moves little.
    levels = np.sqrt(small.reshape(_BANDS, -1, 3, 1) / 255) * (_LEVELS - 1) - np.arange(_LEVELS)
    red, green, blue = np.moveaxis((1 - np.abs(levels)).clip(min=0), 2, 0)
    counts = ((red[..., None] * green[..., None, :]).reshape(_BANDS, -1, _LEVELS**2).swapaxes(1, 2) @ blue).ravel()
    return np.sqrt(counts / counts.sum())
