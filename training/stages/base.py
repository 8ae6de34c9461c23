"""What a stage of a run starts from, and what it hands to the loop."""

from collections.abc import Callable
from dataclasses import dataclass

from accelerate import Accelerator

from models.networks.base import TwoTower
from models.progress import Report
from training.batching.batches import Batches
from training.batching.cache import FeatureCache
from training.data.sample import Sample
from training.recipe import Recipe

Figures = dict[str, float]


@dataclass(frozen=True)
class StageInputs:
    recipe: Recipe
    train: list[Sample]
    val: list[Sample]
    accelerator: Accelerator
    cache: FeatureCache
    report: Report


@dataclass(frozen=True)
class Stage:
    paths: TwoTower
    batches: Batches
    validate: Callable[[], Figures]
    # What is saved: the paths themselves, or a network that they are part of.
    result: TwoTower
