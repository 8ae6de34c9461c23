"""Sets up the training of a whole network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from models.config import ModelConfig
from models.encoder import Encoder
from models.networks.base import Network, unit
from models.networks.person import Person
from models.runtime.eager import EagerRuntime
from models.text import pad, tokenizer_file
from training.batching.batches import Batches, TextStems
from training.batching.views import Views, as_stem
from training.evaluation.protocol import Embedded, captions
from training.stages.base import Figures, Stage, StageInputs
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
            teacher = Teacher.record(network, train, encoder.reader, cache)

    @torch.no_grad()
    def validate() -> Figures:
        images, count = [], len(val.samples)
        with inputs.accelerator.autocast():
            for start in range(0, count, cache.chunk):
                rows = range(start, min(start + cache.chunk, count))
                features = network.image_features(as_stem(network, val.block(rows)))
                images.append(unit(features["embedding"]).cpu().numpy())
                inputs.report("validating", rows.stop, count)
            texts = encoder.encode_texts(captions(val.samples))
        return Embedded(val.samples, np.concatenate(images), texts).text_to_image().figures()

    batches = Batches(recipe, train, encoder.reader, "text" in settings.padded, teacher, stems)
    return Stage(network, batches, validate, network)
