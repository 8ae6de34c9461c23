"""Calibrates a model on held-out people, by asking for people who are there and people who are not."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.calibration import Calibration, factors, score_traits, text_traits
from models.encoder import Encoder
from models.runtime.base import Vectors, unit
from models.text import Reading
from training.batching.phrases import all_told, phrase_of
from training.calibration.curves import Trial, fit_curve, fit_rarity
from training.calibration.sense import fit_sense
from training.clusters import cluster_centres
from training.data.sample import Sample, captions_by_person

# Someone who is not there is sought among this many strangers.
STRANGERS, FEW_STRANGERS, MOSTLY = 400, 3, 0.8
# For each picture that a short query fits, so many that it does not.
MISFITS = 2
# Whether a description has a lookalike among strangers shows only in small clusters.
CLUSTERS, TYPICAL = 1536, 14_000
MOST_QUERIES = 3000
# This share of the texts is read as if words were unfamiliar, which stands in for rare words and other languages.
ESTRANGED = 0.3
_STRANGER = ""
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


class _Asked(NamedTuple):
    traits: np.ndarray
    cosines: Vectors
    as_typed: bool


def calibrate(
    encoder: Encoder, samples: Sequence[Sample], images: Vectors, others: Vectors, captions: Sequence[str]
) -> Calibration:
    """`images` are the held-out `samples`' vectors, and `others` and `captions` are of other people."""
    # A centre is shorter than its members, and would score less than a picture does.
    typical = np.matmul(*factors(unit(cluster_centres(others, CLUSTERS))))
    people = len({sample.person for sample in samples})
    trials = _Trials(encoder, samples, np.vstack([images, others[: max(0, STRANGERS - len(images))]]), typical)
    phrases = list(trials.phrases())
    return Calibration(
        typical=typical,
        full_text=fit_curve(trials.captions(), people),
        short_text=fit_curve(phrases, people),
        picture=fit_curve(trials.pictures(), people),
        rare=fit_rarity([trial for trial in phrases if trial.fits], list(trials.absent())),
        about_a_person=fit_sense(encoder, captions),
    )


class _Trials:
    """The `images` after the samples' own are further strangers."""

    def __init__(self, encoder: Encoder, samples: Sequence[Sample], images: Vectors, typical: Vectors) -> None:
        self._encoder, self._samples, self._images, self._typical = encoder, samples, images, typical
        self._people = np.array([sample.person for sample in samples] + [_STRANGER] * (len(images) - len(samples)))
        self._rng, self._draw = random.Random(0), np.random.default_rng(0)
        described = [(sample.person, caption) for sample in samples for caption in sample.captions]
        self._described = self._rng.sample(described, min(len(described), MOST_QUERIES))

    def captions(self) -> Iterator[Trial]:
        people, texts = zip(*self._described, strict=True)
        searches = []
        for person, asked in zip(people, self._ask(texts), strict=True):
            own = Trial(asked.traits, asked.cosines[self._people == person].max(), True, asked.as_typed)
            searches.append((own, asked.cosines[self._people != person]))
        return self._with_strangers(searches)

    def phrases(self) -> Iterator[Trial]:
        """A short query fits many people, so its trials are of single pictures."""
        theirs = {person: all_told(captions) for person, captions in captions_by_person(self._samples).items()}
        phrases = [phrase_of(caption, self._rng) for _, caption in self._described[::2]]
        for phrase, asked in zip(phrases, self._ask([phrase.text for phrase in phrases]), strict=True):
            fitting = np.isin(self._people, [person for person, told in theirs.items() if phrase.fits(told)])
            others = asked.cosines[~fitting & (self._people != _STRANGER)]
            yield Trial(asked.traits, self._draw.choice(asked.cosines[fitting]), True)
            yield from (Trial(asked.traits, cosine, False) for cosine in self._draw.permutation(others)[:MISFITS])

    def absent(self) -> Iterator[Trial]:
        """People who make sense, but are next to never among passers-by."""
        texts = [f"{who} in {outfit}" for who in _WHO.split("|") for outfit in _RARE_OUTFITS.split("|")]
        texts += [wording.format(person) for person in _RARE_PEOPLE.split("|") for wording in _WORDINGS.split("|")]
        for asked in self._ask(self._rng.sample(texts, min(len(texts), len(self._described) // 2))):
            yield Trial(asked.traits, self._best(asked.cosines, STRANGERS), False)

    def pictures(self) -> Iterator[Trial]:
        searches = []
        for row in self._draw.permutation(len(self._samples))[:MOST_QUERIES]:
            traits = np.append(1, score_traits(self._typical @ self._images[row]))
            cosines, same = self._images @ self._images[row], self._people == self._people[row]
            # With no other picture of the person, all that is known is that the picture fits itself.
            others = np.delete(cosines, row)[np.delete(same, row)]
            own = Trial(traits, others.max() if len(others) else 1, True, bool(len(others)))
            searches.append((own, cosines[~same]))
        return self._with_strangers(searches)

    def _ask(self, texts: Sequence[str]) -> Iterator[_Asked]:
        typed = [self._encoder.reader.read(text) for text in texts]
        readings = [self._estranged(reading) for reading in typed]
        for plain, reading, vector in zip(typed, readings, self._encoder.encode_texts(readings), strict=True):
            yield _Asked(text_traits(self._typical @ vector, reading), self._images @ vector, reading is plain)

    def _estranged(self, reading: Reading) -> Reading:
        if not self._encoder.config.vocabulary or self._rng.random() >= ESTRANGED:
            return reading
        return replace(reading, unfamiliar=max(reading.unfamiliar, self._rng.choice((0.25, 0.5, 1, 1))))

    def _with_strangers(self, searches: list[tuple[Trial, Vectors]]) -> Iterator[Trial]:
        """Each right picture's trial, and one of the best stranger in the same search.

        Among many strangers, a weak model puts one ahead of the right person, and its curve would be flat. So there
        are only as many as it mostly gets the better of.
        """
        ahead = np.quantile([np.mean(strangers > own.cosine) for own, strangers in searches], MOSTLY)
        among = int(np.clip(1 / max(ahead, 1 / STRANGERS), FEW_STRANGERS, STRANGERS))
        for own, strangers in searches:
            yield own
            yield Trial(own.traits, self._best(strangers, among), False)

    def _best(self, cosines: Vectors, among: int) -> float:
        return self._draw.permutation(cosines)[:among].max()
