"""Fits a model's calibration on held-out people: when does a cosine mean that the picture fits?"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from models.calibration import Calibration
from models.encoder import Encoder
from models.runtime.base import Vectors
from models.text import Reading
from training.batching.phrases import all_told, phrase_of
from training.calibration.sense import fit_sense
from training.clusters import cluster_centres
from training.data.sample import Sample, captions_by_person

# Someone who is not there is sought among this many strangers.
STRANGERS, FEW_STRANGERS = 400, 10
# At a match of one half, this share of those who are there pass, with a margin of so many standard errors.
PASSING, MARGIN = 0.9, 2.5
# For each picture that a short query fits, so many that it does not.
MISFITS = 3
CLUSTERS, MOST_QUERIES, TYPICAL = 128, 3000, 2000
_RIDGE, _STRANGER = 0.2, ""

# Model-written.
_WHO = "a man|a woman|a person|someone|a child|a girl"
_RARE_OUTFITS = (
    "a kilt|a kimono|a wetsuit|a wedding dress|a sombrero|a life jacket|a gas mask|a hazmat suit|a top hat|a toga|"
    "a tutu|a graduation gown|a cowboy hat|a crown|a superhero cape|a gorilla costume|ski goggles|a karate suit"
)
_RARE_PEOPLE = (
    "firefighter|soldier|clown|bride|chef|surgeon|beekeeper|ballerina|skier|hockey player|pirate|wizard|boxer|cowboy|"
    "jockey|welder|santa claus|samurai|surfer|racing driver"
)
_WORDINGS = "{}|a {}|a tall {}|a {} with a helmet|a {} in full gear|a young {} walking down the street"


class Trial(NamedTuple):
    traits: np.ndarray
    cosine: float
    fits: bool
    # Whether it is the best picture of someone who was described in full, or shown.
    must_pass: bool = False


def calibrate(encoder: Encoder, samples: Sequence[Sample], images: Vectors, typical: Vectors) -> Calibration:
    """`images` are the held-out `samples`' vectors, and `typical` those of some pictures of other people."""
    unfitted = np.empty(0, np.float32)
    blank = Calibration(cluster_centres(typical, CLUSTERS), unfitted, unfitted, unfitted)
    trials = _Trials(encoder, samples, np.vstack([images, typical[: max(0, STRANGERS - len(images))]]), blank)
    people = len({sample.person for sample in samples})
    return replace(
        blank,
        text=_fit([*trials.captions(), *trials.phrases(), *trials.absent()], people, lifted=-1),
        about_a_person=fit_sense(encoder, [caption for sample in samples for caption in sample.captions]),
        picture=_fit([*trials.pictures()], people),
    )


class _Trials:
    """The `images` after the samples' own are further strangers."""

    def __init__(self, encoder: Encoder, samples: Sequence[Sample], images: Vectors, blank: Calibration) -> None:
        self._encoder, self._samples, self._images, self._blank = encoder, samples, images, blank
        self._people = np.array([sample.person for sample in samples] + [_STRANGER] * (len(images) - len(samples)))
        self._rng, self._draw = random.Random(0), np.random.default_rng(0)
        described = [(sample.person, caption) for sample in samples for caption in sample.captions]
        self._described = self._rng.sample(described, min(len(described), MOST_QUERIES))

    def captions(self) -> Iterator[Trial]:
        people, texts = zip(*self._described, strict=True)
        for person, (traits, cosines, as_typed) in zip(people, self._ask(texts), strict=True):
            yield Trial(traits, cosines[self._people == person].max(), True, as_typed)
            yield from self._strangers(traits, cosines[self._people != person])

    def phrases(self) -> Iterator[Trial]:
        """A short query fits many people, so its trials are of single pictures."""
        theirs = {person: all_told(captions) for person, captions in captions_by_person(self._samples).items()}
        phrases = [phrase_of(caption, self._rng) for _, caption in self._described[::2]]
        for phrase, (traits, cosines, _) in zip(phrases, self._ask([phrase.text for phrase in phrases]), strict=True):
            fitting = np.isin(self._people, [person for person, told in theirs.items() if phrase.fits(told)])
            if (others := ~fitting & (self._people != _STRANGER)).any():
                yield Trial(traits, self._draw.choice(cosines[fitting]), True)
                for cosine in self._draw.choice(cosines[others], MISFITS):
                    yield Trial(traits, cosine, False)

    def absent(self) -> Iterator[Trial]:
        """People who make sense, but are next to never among passers-by."""
        texts = [f"{who} in {outfit}" for who in _WHO.split("|") for outfit in _RARE_OUTFITS.split("|")]
        texts += [wording.format(person) for person in _RARE_PEOPLE.split("|") for wording in _WORDINGS.split("|")]
        for traits, cosines, _ in self._ask(self._rng.sample(texts, min(len(texts), len(self._described) // 2))):
            yield from self._strangers(traits, cosines)

    def pictures(self) -> Iterator[Trial]:
        for row in self._draw.permutation(len(self._samples))[:MOST_QUERIES]:
            traits, cosines = self._blank.traits(self._images[row]), self._images @ self._images[row]
            same = self._people == self._people[row]
            # With no other picture of the person, all that is known is that the picture fits itself.
            others = np.delete(cosines, row)[np.delete(same, row)]
            yield Trial(traits, others.max() if len(others) else 1, True, bool(len(others)))
            yield from self._strangers(traits, cosines[~same])

    def _ask(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, Vectors, bool]]:
        """Each text's traits and cosines, and whether it was read as typed.

        Some are read as if their words were unfamiliar, which stands in for rare words and other languages.
        """
        typed = [self._encoder.reader.read(text) for text in texts]
        readings = [self._estranged(reading) for reading in typed]
        for plain, reading, vector in zip(typed, readings, self._encoder.encode_texts(readings), strict=True):
            yield self._blank.text_traits(vector, reading), self._images @ vector, reading is plain

    def _estranged(self, reading: Reading) -> Reading:
        if not self._encoder.config.vocabulary or self._rng.random() < 0.7:
            return reading
        return replace(reading, unfamiliar=max(reading.unfamiliar, self._rng.choice((0.25, 0.5, 1, 1))))

    def _strangers(self, traits: np.ndarray, cosines: Vectors) -> Iterator[Trial]:
        """The best of many, and of a few: a weak model may put the first ahead of the right person."""
        drawn = self._draw.permutation(cosines)
        for count in (STRANGERS, FEW_STRANGERS):
            yield Trial(traits, drawn[:count].max(), False)


def _fit(trials: Sequence[Trial], people: int, lifted: int = 0) -> Vectors:
    """Logistic regression. Gives the rows that `Calibration` takes: threshold, log of the slope, and lift.

    The trials of one person are much alike, so the number of `people` decides how far they are trusted.
    The lift is in proportion to the trait at `lifted`.
    """
    traits, cosines, fits, must_pass = map(np.array, zip(*trials, strict=True))
    # Fitted on standard traits and cosines, so that one ridge suits every model.
    shift, scale, width = traits.mean(axis=0), traits.std(axis=0).clip(1e-3), max(cosines.std(), 1e-6)
    shift[0], scale[0] = 0, 1
    x, y = (traits - shift) / scale, (cosines - cosines.mean()) / width

    # The first trait is constant, and its weights are left free.
    ridge = np.tile(np.arange(x.shape[1]) > 0, 2) * _RIDGE / people
    failing = max(0, 1 - PASSING - MARGIN * (PASSING * (1 - PASSING) / people) ** 0.5)

    def logits(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        threshold, log_slope = weights.reshape(2, -1) @ x.T
        slope = np.exp(log_slope.clip(-8, 8))
        return slope * (y - threshold), slope

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z, slope = logits(weights)
        error = (expit(z) - fits) / len(x)
        gradient = np.concatenate([-(error * slope) @ x, (error * z) @ x]) + 2 * ridge * weights
        return np.mean(np.logaddexp(0, z) - fits * z) + ridge @ weights**2, gradient

    weights = minimize(loss, np.zeros(2 * x.shape[1]), jac=True, method="L-BFGS-B").x
    counted = must_pass & (traits[:, lifted] > 0)
    lift = -np.quantile(logits(weights)[0][counted] / traits[counted, lifted], failing) if counted.any() else 0
    rows = np.vstack([weights.reshape(2, -1) / scale, np.zeros(len(scale))])
    rows[:, 0] -= rows @ shift
    rows[0] *= width
    rows[:2, 0] += cosines.mean(), -np.log(width)
    rows[2, lifted] = max(lift, 0)
    return rows.astype(np.float32)
