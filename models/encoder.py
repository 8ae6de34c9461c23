"""The one interface to a model: pictures or texts in, unit vectors out."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from models.config import ModelConfig, PersonSettings
from models.errors import PasserbyError
from models.folder import ModelFolder
from models.pictures import pixels
from models.runtime.base import Runtime, Vectors
from models.text import TextReader, pad, tokenizer_file, words

IMAGE_BATCH, TEXT_BATCH = 8, 32


class DescriptionError(PasserbyError):
    """The model could only answer this description with noise."""


class Encoder:
    def __init__(self, config: ModelConfig, runtime: Runtime, tokenizer: Path) -> None:
        self.config = config
        self.reader = TextReader(tokenizer, config.network.max_tokens)
        self._runtime = runtime
        self._familiar = frozenset(config.vocabulary.words.split()) if config.vocabulary else None

    @classmethod
    def load(cls, folder: ModelFolder, cache: Path, device: str = "auto") -> Self:
        """`cache` holds compiled models. Each runtime is imported only if used: torch takes seconds."""
        if (device := choose_device(device)) == "cpu":
            from models.runtime.compiled import TOKENIZER, CompiledRuntime, compile_model

            compiled = compile_model(folder, cache)
            return cls(folder.config, CompiledRuntime(compiled), compiled / TOKENIZER)
        from models.networks.build import load_network
        from models.networks.lora import merge_lora
        from models.runtime.eager import EagerRuntime

        network = load_network(folder)
        merge_lora(network)
        return cls(folder.config, EagerRuntime(network.to(device)), tokenizer_file(folder.config.network))

    def prepare(self, picture: Image.Image) -> NDArray[np.uint8]:
        """The input for `images`. It is a step of its own so that other threads can do it ahead."""
        return pixels(picture, self.config.network.height, self.config.network.width)

    def images(self, prepared: Sequence[NDArray[np.uint8]]) -> Vectors:
        batches = (prepared[start : start + IMAGE_BATCH] for start in range(0, len(prepared), IMAGE_BATCH))
        return np.concatenate([self._runtime.images(np.stack(batch)) for batch in batches])

    def texts(self, texts: Sequence[str]) -> Vectors:
        tokens = [self.reader.tokens(text) for text in texts]
        vectors = self._tower("text", tokens)
        network, vocabulary = self.config.network, self.config.vocabulary
        if not (isinstance(network, PersonSettings) and vocabulary):
            return vectors
        unfamiliar = np.array([self._unfamiliar_share(text) for text in texts], dtype=np.float32)[:, None]
        if len(rows := np.flatnonzero(unfamiliar + vocabulary.general_weight)):
            # The pretrained tower takes the lexicon's place, and counts for more the less of a text training saw.
            share = unfamiliar[rows]
            weight = (1 - share) * (network.general_share + vocabulary.general_weight)
            weight += share * vocabulary.unfamiliar_weight
            tuned = (1 - share) * _unit(vectors[rows, : -network.general_dimension])
            vectors[rows] = _unit(np.hstack([tuned, weight * self._tower("general", [tokens[row] for row in rows])]))
        return vectors

    def check_readable(self, text: str) -> None:
        if not words(text):
            raise DescriptionError("The description has no words. Say what the person wears and carries.")
        if not isinstance(self.config.network, PersonSettings) and self._unfamiliar_share(text) > 0.5:
            raise DescriptionError(
                "The active model reads only the language of its training captions, and most of these words "
                "are not in them. Use other words, or the model 'person' or 'siglip2', which read many languages."
            )

    def _unfamiliar_share(self, text: str) -> float:
        if self._familiar is None or not (found := words(text)):
            return 0.0
        return sum(word not in self._familiar for word in found) / len(found)

    def _tower(self, tower: str, tokens: Sequence[list[int]]) -> Vectors:
        """Only texts of one padded length share a batch, so none is padded for another's sake."""
        network = self.config.network
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[network.max_tokens if tower in network.padded else len(ids)].append(row)
        vectors: dict[int, Vectors] = {}
        for length, rows in by_length.items():
            for start in range(0, len(rows), TEXT_BATCH):
                batch = rows[start : start + TEXT_BATCH]
                answers = self._runtime.texts(tower, *pad([tokens[row] for row in batch], length))
                vectors.update(zip(batch, answers, strict=True))
        return np.stack([vectors[row] for row in range(len(tokens))])


def _unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def choose_device(device: str) -> str:
    """Turn "auto" into "cuda" or "cpu", and refuse a GPU that is not there."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda" if device == "auto" else device
    if device == "auto":
        return "cpu"
    raise PasserbyError(f"The device is set to {device}, but torch finds no CUDA GPU.")
