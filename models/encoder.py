"""The one interface to a model: pictures or texts in, unit vectors out."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from models.calibration import Calibration
from models.config import ModelConfig, PersonSettings
from models.folder import CALIBRATION, ModelFolder
from models.person_parts import weigh_parts
from models.preprocessing import input_pixels
from models.reranker import Regions, Reranker
from models.runtime.base import Runtime, Vectors
from models.runtime.device import choose_device
from models.support.errors import PasserbyError
from models.text import Reading, TextReader, pad, tokenizer_file

IMAGE_BATCH, TEXT_BATCH = 8, 32
# A model without a general part refuses a text if a larger share of its words is new to it.
MOST_UNFAMILIAR = 0.5


class DescriptionError(PasserbyError):
    """The model could only answer this description with noise."""

    code = "bad_description"


class ImageFeatures(NamedTuple):
    """What is kept of some pictures. There are regions if the model has a re-ranker."""

    vectors: Vectors
    regions: Regions | None


class Encoder:
    def __init__(
        self, config: ModelConfig, runtime: Runtime, tokenizer: Path, calibration: Calibration | None = None
    ) -> None:
        self.config, self.calibration = config, calibration
        self.reranker = Reranker(config.reranker, runtime) if config.reranker else None
        self._runtime, self._tokenizer = runtime, tokenizer
        self._warm = self._images_warm = False

    @cached_property
    def reader(self) -> TextReader:
        """Made when first needed: a large tokenizer takes a second to load, and adding pictures needs none."""
        familiar = frozenset(self.config.vocabulary.words.split()) if self.config.vocabulary else None
        return TextReader(self._tokenizer, self.config.network.max_tokens, familiar)

    @classmethod
    def load(cls, folder: ModelFolder, cache: Path, device: str = "auto") -> Self:
        """`cache` holds compiled models. Each runtime is imported only if used: torch takes seconds."""
        calibration = Calibration.load(folder.path / CALIBRATION) if folder.config.calibrated else None
        if (device := choose_device(device)) == "cpu":
            from models.runtime.compiled import TOKENIZER, CompiledRuntime, compile_model

            compiled = compile_model(folder, cache)
            return cls(folder.config, CompiledRuntime(compiled), compiled / TOKENIZER, calibration)
        from models.networks.build import load_heads, load_network
        from models.networks.lora import merge_lora
        from models.runtime.eager import EagerRuntime

        network = load_network(folder)
        merge_lora(network)
        heads = [head.to(device) for head in load_heads(folder, network.to(device))]
        return cls(folder.config, EagerRuntime(network, heads), tokenizer_file(folder.config.network), calibration)

    def prepare(self, picture: Image.Image) -> NDArray[np.uint8]:
        """The input for `encode_images`. It is a step of its own so that other threads can do it ahead."""
        return input_pixels(picture, self.config.network)

    def encode_images(self, prepared: Sequence[NDArray[np.uint8]]) -> ImageFeatures:
        vectors, regions = [], []
        for start in range(0, len(prepared), IMAGE_BATCH):
            batch, stem = self._runtime.run("image", np.stack(prepared[start : start + IMAGE_BATCH]))
            vectors.append(self.project("image", batch))
            if self.reranker:
                regions.append(self.reranker.regions(stem))
        return ImageFeatures(np.concatenate(vectors), np.concatenate(regions) if regions else None)

    def image_vectors(self, prepared: Sequence[NDArray[np.uint8]]) -> Vectors:
        return self.encode_images(prepared).vectors

    def read(self, description: str) -> Reading:
        """A user's description, unless the model could only answer it with noise."""
        reading = self.reader.read(description)
        if not reading.has_words:
            raise DescriptionError("The description has no words. Say what the person wears and carries.")
        if not isinstance(self.config.network, PersonSettings) and reading.unfamiliar > MOST_UNFAMILIAR:
            raise DescriptionError(
                "The active model reads only the language of its training captions, and most of these words "
                "are not in them. Use other words, or the model 'person' or 'siglip2', which read many languages."
            )
        return reading

    def encode_texts(self, texts: Sequence[str | Reading]) -> Vectors:
        readings = [self.reader.read(text) if isinstance(text, str) else text for text in texts]
        vectors = self._tower("text", readings)
        if isinstance(network := self.config.network, PersonSettings) and self.config.vocabulary:
            vectors = weigh_parts(vectors, readings, network, self.config.vocabulary, partial(self._general, network))
        return self.project("text", vectors)

    def warm_up(self) -> None:
        """Load and run the towers that a search needs, which are slow the first time."""
        if not self._warm:
            # Familiar words, a few unfamiliar ones and many each take another path.
            self.encode_texts(["a person", "zzzz", "zzzz " * self.config.network.max_tokens])
            self._warm = True

    def warm_up_images(self) -> None:
        """The same for the image tower, which adding needs."""
        if not self._images_warm:
            self._images_warm = True
            self.encode_images([np.zeros((self.config.network.height, self.config.network.width, 3), np.uint8)])

    def reranker_for(self, asked: bool | None) -> Reranker | None:
        """What re-ranks a search, if anything. One that does not say gets the model's default."""
        wanted = self.reranker and self.reranker.settings.default if asked is None else asked
        return self.needed_reranker() if wanted else None

    def needed_reranker(self) -> Reranker:
        if not self.reranker:
            raise PasserbyError("This model has no re-ranker. The recipe 'imram' trains one for it.")
        return self.reranker

    def project(self, side: str, vectors: Vectors) -> Vectors:
        """Take the network's own vectors through the model's projector, if it has one."""
        return self._runtime.run(f"project_{side}", vectors)[0] if self.config.projector else vectors

    def _general(self, network: PersonSettings, readings: Sequence[Reading]) -> Vectors:
        """The pretrained text tower's answers, by its short form wherever that will do."""
        short = np.array([network.fits_short_tower(len(reading.ids)) for reading in readings])
        vectors = np.empty((len(readings), network.general_dimension), np.float32)
        for tower, rows in (("short", np.flatnonzero(short)), ("general", np.flatnonzero(~short))):
            if len(rows):
                vectors[rows] = self._tower(tower, [readings[row] for row in rows.tolist()])
        return vectors

    def _tower(self, tower: str, readings: Sequence[Reading]) -> Vectors:
        """Only texts of one padded length share a batch, so none is padded for another's sake."""
        network = self.config.network
        by_length = defaultdict(list)
        for row, reading in enumerate(readings):
            by_length[network.max_tokens if tower in network.padded else len(reading.ids)].append(row)
        vectors: dict[int, Vectors] = {}
        for length, rows in by_length.items():
            for start in range(0, len(rows), TEXT_BATCH):
                batch = rows[start : start + TEXT_BATCH]
                ids, mask = pad([readings[row].ids for row in batch], length)
                vectors.update(
                    zip(batch, self._runtime.run(tower, ids, self._runtime.words(ids), mask)[0], strict=True)
                )
        return np.stack([vectors[row] for row in range(len(readings))])
