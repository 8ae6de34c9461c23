"""Embeds each crop of a video once, though it may be compared with others, stored early and then stored again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.encoder import Encoder, ImageFeatures

# Enough for the best crops of everyone in view and everyone lost.
REMEMBERED = 256


@dataclass
class RecentCrops:
    _encoder: Encoder | None = None
    # By the hash of the network's input: the features of a batch, and the place in it.
    _known: dict[bytes, tuple[ImageFeatures, int]] = field(default_factory=dict)

    def encode(self, encoder: Encoder, prepared: Sequence[NDArray[np.uint8]]) -> ImageFeatures:
        """The same as `encoder.encode_images`."""
        known = self._known if encoder is self._encoder else {}
        keys = [hashlib.sha256(pixels.tobytes()).digest() for pixels in prepared]
        if new := {key: pixels for key, pixels in zip(keys, prepared, strict=True) if key not in known}:
            features = encoder.encode_images(list(new.values()))
            known = known | {key: (features, place) for place, key in enumerate(new)}
        self._encoder, self._known = encoder, dict(list(known.items())[-REMEMBERED:])
        rows = [known[key] for key in keys]
        regions = [batch.regions[place] for batch, place in rows if batch.regions is not None]
        vectors = np.stack([batch.vectors[place] for batch, place in rows])
        return ImageFeatures(vectors, np.stack(regions) if regions else None)
