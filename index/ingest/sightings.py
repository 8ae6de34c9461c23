"""A sighting on its way into the gallery, with the files that will be stored for it."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from index.ingest import renditions
from models.detection.boxes import Box
from models.encoder import Encoder
from models.pictures import decode


def new_name() -> str:
    """Shaped like a digest, so that what tidies stored pictures tidies scenes too."""
    return secrets.token_hex(32)


@dataclass(frozen=True)
class Crop:
    content: bytes
    digest: str
    # Only the network's input is kept, since a batch of decoded pictures could fill the memory.
    prepared: NDArray[np.uint8]
    prepared_by: Encoder

    def input_for(self, encoder: Encoder) -> NDArray[np.uint8]:
        return self.prepared if encoder is self.prepared_by else encoder.prepare(decode(self.content))


class Scene(NamedTuple):
    name: str
    content: bytes
    # Where each person in it stands, by track, so that erasing any of them can reach this scene.
    boxes: dict[str, Box]


@dataclass
class Sighting:
    crops: list[Crop]  # best first
    thumbnail: bytes
    captured_at: datetime | None = None
    last_seen_at: datetime | None = None
    track: str | None = None
    scene: Scene | None = None
    source: dict[str, Any] | None = None
    clip: bytes | None = None

    @classmethod
    def of(cls, files: list[bytes], encoder: Encoder, **more: Any) -> Self:
        """From the stored form, so that another model will later see the same pixels."""
        pictures = [decode(content) for content in files]
        crops = [
            Crop(content, hashlib.sha256(content).hexdigest(), encoder.prepare(picture), encoder)
            for content, picture in zip(files, pictures, strict=True)
        ]
        return cls(crops, renditions.thumbnail(pictures[0]), **more)

    def names(self) -> list[str]:
        return [crop.digest for crop in self.crops] + ([self.scene.name] if self.scene else [])
