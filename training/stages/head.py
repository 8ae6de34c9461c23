"""Sets up the training of a head, ACMR's or IMRAM's, on the frozen features of a finished model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from models.config import REGION_GRID, AcmrSettings, Blend, HeadSettings, ModelConfig, Reranking
from models.encoder import Encoder, ImageFeatures
from models.folder import ModelFolder
from models.networks.acmr import Acmr
from models.networks.base import TwoTower, unit
from models.networks.build import load_heads, load_network
from models.networks.imram import Imram
from models.networks.lora import merge_lora
from models.runtime.base import Vectors
from models.runtime.eager import EagerRuntime
from models.text import tokenizer_file
from training.batching.batches import Batches, TextStems
from training.batching.views import Views
from training.clusters import cluster_centres
from training.evaluation.protocol import Embedded, captions
from training.evaluation.shortlists import Shortlists
from training.stages.base import Figures, Stage, StageInputs

# A re-ranker slows every search, so it is on by default only if it adds this many points of Rank-1.
EARNS_DEFAULT = 2.0
PICTURES_AT_ONCE = 256


def with_head(config: ModelConfig, head: HeadSettings, figures: Figures) -> ModelConfig:
    """A new projector takes the re-ranker away, whose blend was chosen for other cosines."""
    if isinstance(head, AcmrSettings):
        return config.model_copy(update={"projector": head, "reranker": None})
    gain = figures.get("rank1_crossed", 0) - figures.get("rank1_cosine", 0)
    blend = Blend(**{name: figures.get(f"blend_{name}", 0) for name in Blend.model_fields})
    reranker = Reranking(network=head, blend=blend, default=gain >= EARNS_DEFAULT)
    return config.model_copy(update={"reranker": reranker})


def head_stage(inputs: StageInputs, settings: HeadSettings, base: ModelFolder) -> Stage:
    recipe, cache, device = inputs.recipe, inputs.cache, inputs.accelerator.device
    network = load_network(base).requires_grad_(False)
    merge_lora(network)
    earlier = {type(head): head.to(device) for head in load_heads(base, network.to(device))}
    # A head like the base's own continues from it.
    if settings in (base.config.projector, base.config.reranker and base.config.reranker.network):
        head: TwoTower = earlier[Acmr if isinstance(settings, AcmrSettings) else Imram]
    elif isinstance(settings, AcmrSettings):
        head = Acmr(settings, network).to(device)
    else:
        head = Imram(settings, network, base.config).to(device)
    runtime = EagerRuntime(network, list((earlier | {type(head): head}).values()))
    tokenizer, bare = tokenizer_file(base.config.network), base.config.model_copy(update={"projector": None})
    plain, served = (Encoder(c, runtime, tokenizer) for c in (bare, with_head(base.config, settings, {})))
    width = network.example[0].shape[1]

    def encode_images(pixels: Tensor) -> Tensor:
        """The vector, followed for IMRAM by the regions."""
        vectors, regions = network.encode_images(pixels)
        return torch.cat([vectors, regions.flatten(1)], dim=1) if served.reranker else vectors

    def encode_texts(texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(plain.encode_texts(texts))

    def regions_of(rows: np.ndarray) -> np.ndarray:
        return rows[:, width:].reshape(len(rows), REGION_GRID[0] * REGION_GRID[1], -1)

    with inputs.accelerator.autocast():
        train, val = (Views(samples, recipe, base.config.network, device) for samples in (inputs.train, inputs.val))
        train = train.cached(
            cache, "train", max(1, recipe.augmentation.cached_views), settings.architecture, encode_images
        )
        (val_rows,) = val.cached(cache, "val", 1, settings.architecture, encode_images).stems
        val_texts = TextStems.record(inputs.val, cache, "val", encode_texts).of(captions(inputs.val)).astype(np.float32)
        stems = TextStems.record(inputs.train, cache, "train", encode_texts)
    splits = {"train": train.stems[0], "val": val_rows}
    if isinstance(head, Imram):
        centres = cluster_centres(served.project("text", stems.stems.astype(np.float32)), len(head.typical))
        # Too few centres are repeated to fill the rows.
        head.typical.copy_(unit(torch.from_numpy(np.resize(centres, head.typical.shape))))
        train = replace(train, stems=[regions_of(view) for view in train.stems])

    def image_vectors(split: str, rows: Sequence[int]) -> Vectors:
        return served.project("image", splits[split][rows, :width].astype(np.float32))

    def validate() -> Figures:
        images = image_vectors("val", range(len(val_rows)))
        embedded = Embedded(inputs.val, images, served.project("text", val_texts))
        if not served.reranker:
            return embedded.text_to_image().figures()
        blocks = np.array_split(regions_of(val_rows), len(val_rows) // PICTURES_AT_ONCE + 1)
        regions = np.concatenate([served.reranker.regions(block.astype(np.float32)) for block in blocks])
        texts, people = captions(inputs.val), [sample.person for sample in inputs.val]
        shortlists = Shortlists.of(served, ImageFeatures(images, regions), texts, embedded.scores(), inputs.report)
        blend, others = shortlists.choose(embedded.text_people, people)
        figures = embedded.reranked(shortlists, blend).text_to_image().figures()
        return figures | others | {f"blend_{name}": weight for name, weight in blend}

    batches = Batches(recipe, train, served.reader, False, None, None if served.reranker else stems)
    return Stage(head, batches, validate, head, served, image_vectors)
