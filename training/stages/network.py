"""Sets up the training of a whole network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from models.config import ModelConfig
from models.encoder import Encoder
from models.networks.base import Network, unit
from models.networks.person import Person
from models.runtime.base import Vectors
from models.runtime.eager import EagerRuntime
from models.text import pad, tokenizer_file
from training.batching.batches import Batches, TextStems
from training.batching.views import PhotoViews, Views, as_stem
from training.stages.base import Figures, Stage, StageInputs, text_to_image
from training.stages.teacher import Teacher


def network_stage(inputs: StageInputs, network: Network, config: ModelConfig) -> Stage:
    recipe, cache, device, settings = inputs.recipe, inputs.cache, inputs.accelerator.device, config.network
    encoder = Encoder(config, EagerRuntime(network), tokenizer_file(settings))
    train, val = Views(inputs.train, recipe, settings, device), Views(inputs.val, recipe, settings, device)
    teacher = stems = None

    def read(texts: Sequence[str]) -> Tensor:
        padded = pad([encoder.reader.tokens(text) for text in texts], settings.max_tokens)
        ids, mask = (torch.from_numpy(array).to(device) for array in padded)
        return network.text_stem(network.look_up(ids), mask)

    with inputs.accelerator.autocast():
        if network.frozen_blocks and (count := recipe.augmentation.cached_views):
            train = train.cached(cache, "train", count, network.frozen_blocks, network.image_stem)
            val = val.cached(cache, "val", 1, network.frozen_blocks, network.image_stem)
        if network.frozen_text and recipe.augmentation.cached_texts:
            stems = TextStems.record(inputs.train, cache, "train", read)
        if isinstance(network, Person):
            photos = PhotoViews.of(
                inputs.photos if "photos" in recipe.losses.active() else [], recipe, settings, device
            )
            teacher = Teacher.record(network, train, photos, encoder.reader, cache)

    @torch.no_grad()
    def image_vectors(split: str, rows: Sequence[int]) -> Vectors:
        views, vectors = train if split == "train" else val, []
        for start in range(0, len(rows), cache.chunk):
            with inputs.accelerator.autocast():
                features = network.image_features(as_stem(network, views.block(rows[start : start + cache.chunk])))
            vectors.append(unit(features["embedding"]).cpu().numpy())
            inputs.report("validating", start + len(vectors[-1]), len(rows))
        return np.concatenate(vectors)

    def validate() -> Figures:
        return text_to_image(inputs, encoder, image_vectors("val", range(len(inputs.val))))

    batches = Batches(recipe, train, encoder.reader, "text" in settings.padded, teacher, stems)
    return Stage(network, batches, validate, network, encoder, image_vectors)
