"""Sets up the last stage of `person`: its Text-CNN alone, against the finished vectors of every training picture.

A batch seldom holds the few people that a caption could be mistaken for, and the whole gallery always does.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from models.config import ModelConfig
from models.encoder import Encoder
from models.networks.base import Features, TwoTower, unit
from models.networks.person import Person
from models.networks.person_heads import LatentReader, TextHead
from models.runtime.base import Vectors
from models.runtime.eager import EagerRuntime
from models.text import tokenizer_file
from training.batching.batches import Batches
from training.batching.views import Views
from training.stages.base import Figures, Stage, StageInputs, text_to_image


class TextSide(TwoTower):
    """The image stem is a picture's tuned part. `gallery` has those of all training pictures, who are `people`."""

    gallery: Tensor
    people: Tensor

    def __init__(self, network: Person, gallery: Tensor, people: Tensor) -> None:
        super().__init__()
        self.network, self.word_table = network, network.word_table
        self.register_buffer("gallery", gallery, persistent=False)
        self.register_buffer("people", people, persistent=False)

    def image_features(self, stem: Tensor) -> Features:
        return {"embedding": stem}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        return {"embedding": self.network.text_features(ids, stem, mask)["tuned"]}


def polish_stage(inputs: StageInputs, network: Person, config: ModelConfig) -> Stage:
    recipe, device, settings = inputs.recipe, inputs.accelerator.device, config.network
    encoder = Encoder(config, EagerRuntime(network), tokenizer_file(settings))
    network.freeze(*(part for part in network.children() if not isinstance(part, TextHead | LatentReader)))
    with inputs.accelerator.autocast():
        train, val = (
            Views(samples, recipe, settings, device).cached(
                inputs.cache, split, 1, "finished", lambda x: network.encode_images(x)[0]
            )
            for split, samples in (("train", inputs.train), ("val", inputs.val))
        )
    tuned = train.stems[0][:, : -network.settings.general_dimension]
    batches = Batches(recipe, replace(train, stems=[tuned]), encoder.reader, False, None, None)

    def image_vectors(split: str, rows: Sequence[int]) -> Vectors:
        return (train if split == "train" else val).stems[0][rows].astype(np.float32)

    def validate() -> Figures:
        return text_to_image(inputs, encoder, image_vectors("val", range(len(inputs.val))))

    side = TextSide(network, unit(torch.tensor(tuned)), torch.from_numpy(batches.people)).to(device)
    return Stage(side, batches, validate, network, encoder, image_vectors)
