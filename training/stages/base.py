"""What a stage of a run starts from, and what it hands to the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from accelerate import Accelerator

from models.encoder import Encoder
from models.networks.base import TwoTower
from models.runtime.base import Vectors
from models.support.progress import Report
from training.batching.batches import Batches
from training.batching.cache import FeatureCache
from training.data.sample import Sample
from training.evaluation.protocol import Embedded, captions
from training.recipe import Recipe

Figures = dict[str, float]


@dataclass(frozen=True)
class StageInputs:
    recipe: Recipe
    train: list[Sample]
    val: list[Sample]
    photos: list[Path]
    accelerator: Accelerator
    cache: FeatureCache
    report: Report


@dataclass(frozen=True)
class Stage:
    trained: TwoTower
    batches: Batches
    validate: Callable[[], Figures]
    # What is saved: what was trained, or a network that it is part of.
    result: TwoTower
    encoder: Encoder
    # The result's vectors for some rows of the split "train" or "val".
    image_vectors: Callable[[str, Sequence[int]], Vectors]


def text_to_image(inputs: StageInputs, encoder: Encoder, images: Vectors) -> Figures:
    """The figures on the val split, whose pictures have the vectors `images`."""
    with inputs.accelerator.autocast():
        texts = encoder.encode_texts(captions(inputs.val))
    return Embedded(inputs.val, images, texts).text_to_image().figures()
