"""Decides an epoch in advance, from the seed alone, so that a resumed run goes on exactly as it would have."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.runtime.base import Vectors
from training.data.sample import Sample, captions_by_person
from training.recipe import Recipe

# Lookalikes are sought among this many examples, which keeps planning linear in the data.
POOL = 4096


class Example(NamedTuple):
    sample: int
    captions: tuple[str, ...]
    wrong: tuple[str, ...]
    view: int
    seed: int


def plan_epoch(samples: Sequence[Sample], recipe: Recipe, epoch: int, vectors: Vectors | None) -> list[list[Example]]:
    """Batches that hold every caption once. `vectors` are the pictures' latest, if there are any yet."""
    rng = random.Random(f"{recipe.seed} {epoch}")
    pooled = captions_by_person(samples)
    size, sharing = recipe.captions_per_picture, recipe.augmentation.share_captions
    examples = []
    for index, sample in enumerate(samples):
        theirs = pooled[sample.person]
        own = rng.sample(sample.captions, len(sample.captions)) or rng.sample(theirs, min(size, len(theirs)))
        own = [rng.choice(theirs) if rng.random() < sharing else caption for caption in own]
        wrong = (rng.choice(sample.wrong),) if sample.wrong else ()
        for start in range(0, max(len(own), 1), size):
            # Views take turns, each picture starting at another.
            view = epoch + index + start // size
            examples.append(Example(index, tuple(own[start : start + size]), wrong, view, rng.getrandbits(32)))
    rng.shuffle(examples)
    if recipe.lookalikes > 1 and vectors is not None:
        groups = [
            group
            for start in range(0, len(examples), POOL)
            for group in _lookalikes(examples[start : start + POOL], vectors, recipe.lookalikes)
        ]
        rng.shuffle(groups)
        examples = [example for group in groups for example in group]
    captioned, marked = [e for e in examples if e.captions], [e for e in examples if not e.captions]
    count = -(-len(captioned) // recipe.batch_size)
    if recipe.compile and count > 1:
        # Each new size would be compiled again, so the last batch is filled up from the first.
        captioned += captioned[: -len(captioned) % recipe.batch_size]
    size = len(captioned)
    # Pictures that were only marked wrong are spread over the batches: their loss needs right pairs beside them.
    return [
        captioned[size * i // count : size * (i + 1) // count] + marked[i::count][: recipe.batch_size]
        for i in range(count)
    ]


def _lookalikes(examples: list[Example], vectors: Vectors, size: int) -> list[list[Example]]:
    """A random batch is mostly people who are easy to tell apart, and they teach little."""
    own = vectors[[example.sample for example in examples]]
    similarity = own @ own.T
    free = np.ones(len(examples), dtype=bool)
    groups = []
    for row in range(len(examples)):
        if free[row]:
            others = np.flatnonzero(free)
            nearest = others[np.argsort(-similarity[row, others], kind="stable")[:size]]
            free[nearest] = False
            groups.append([examples[index] for index in nearest])
    return [*groups, [examples[index] for index in np.flatnonzero(free)]]
