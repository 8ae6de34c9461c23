"""Brings a picture to the size and brightness that a network takes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from models.config import AnyNetwork, PersonSettings, PublishedSettings
from models.pictures import pixels

# Three in four crops from daytime cameras have highlights about this bright, or brighter.
_HIGHLIGHTS, _HIGHLIGHT_PERCENTILE, _MOST_GAIN = 200, 99, 4


def exposure_gain(picture: NDArray[np.uint8]) -> float:
    """What a picture must be multiplied by to have ordinary highlights. It is 1 for one that has them."""
    highlights = float(np.percentile(picture[::4, ::4].max(axis=-1), _HIGHLIGHT_PERCENTILE))
    return max(1.0, _HIGHLIGHTS / max(highlights, _HIGHLIGHTS / _MOST_GAIN))


def input_pixels(picture: Image.Image, network: AnyNetwork) -> NDArray[np.uint8]:
    """`[height, width, 3]`. A published model gets it as its authors prepared it, and any other squashed."""
    if isinstance(network, PersonSettings) and network.brighten:
        plain = pixels(picture, network.height, network.width)
        return (plain * np.float32(exposure_gain(plain))).clip(max=255).astype(np.uint8)
    if not isinstance(network, PublishedSettings):
        return pixels(picture, network.height, network.width)
    height, width, resized_to = network.height, network.width, network.preprocessing.resized_to
    if isinstance(resized_to, int):
        resized_to = (
            int(resized_to * picture.height / min(picture.size)),
            int(resized_to * picture.width / min(picture.size)),
        )
    tall, wide = resized_to or (height, width)
    top, left, down, across = (tall - height) // 2, (wide - width) // 2, picture.height / tall, picture.width / wide
    # Only the centre is resized, since the whole of a long thin picture would fill the memory.
    centre = (
        left * across,
        top * down,
        min((left + width) * across, picture.width),
        min((top + height) * down, picture.height),
    )
    return np.asarray(picture.resize((width, height), Image.Resampling(network.preprocessing.resample), centre))
