"""Learns to tell a description of a person from any other text, by the text's vector."""

import random
import string
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.encoder import Encoder
from models.runtime.base import Vectors
from models.text import TextReader
from training.batching.augment_texts import COMMON_TOKENS
from training.batching.phrases import phrase_of
from training.stages.lessons import draw_language, read_languages

# The most texts of each kind.
EXAMPLES = 700
# Turning a real description away does more harm than answering an absurd one.
PERSON_WEIGHT = 4
_REGULARISATION = 20
# Model-written.
_KINDS = "||a|a|the|a purple|a red|a small green|two|a black and white|a large|an old|a blue|a yellow|a pink|a striped"
_THINGS = (
    "elephant|giraffe|horse|cat|whale|parrot|dinosaur|dragon|robot|snowman|spaceship|submarine|tractor|airplane|boat|"
    "car|train|bus|castle|volcano|waterfall|forest|beach|sunset|galaxy|kitchen|sofa|piano|teapot|toaster|pizza|banana|"
    "bowl of soup|birthday cake|cactus|spreadsheet|tax return|equation|weather forecast|recipe|password|symphony|"
    "unicorn|monster|ghost|butterfly|spider|shark|cow|duck|lion|bear|truck|helicopter|bridge|house|tree|cloud|river|"
    "fridge|lamp|chair|hammer|keyboard|sandwich|apple|planet|map|democracy|database|coche|perro|Haus|Baum|voiture|"
    "oiseau|машина|кошка|汽车|猫"
)
_PLACES = "|||| on the moon| under water| in the snow| on a table| at night| in space| riding a unicycle| in a hat"


def absurd_text(rng: random.Random, reader: TextReader) -> str:
    """Random letters, random words, or something that is no person."""
    kind, count = rng.choice(("letters", "words", "thing", "thing")), rng.randint(1, 5)
    if kind == "letters":
        return " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(count))
    if kind == "words":
        return reader.spelling(rng.choices(range(min(reader.vocabulary_size, COMMON_TOKENS)), k=count)).strip() or "x"
    which, thing, place = (rng.choice(part.split("|")) for part in (_KINDS, _THINGS, _PLACES))
    return f"{which} {thing}{place}"


def fit_sense(encoder: Encoder, captions: Sequence[str]) -> Vectors:
    """The weights and bias of a logistic regression."""
    rng, languages = random.Random(0), read_languages()
    real = rng.sample(captions, min(len(captions), EXAMPLES // 3))
    real += [phrase_of(caption, rng).text for caption in real]
    for _ in range(EXAMPLES):
        language = draw_language(languages, rng)
        real.append(rng.choice((language.thing, language.description, language.description))(rng))
    absurd = [absurd_text(rng, encoder.reader) for _ in range(EXAMPLES)]
    vectors = encoder.encode_texts([*real, *absurd])
    # Scaled, so that one strength of regularisation suits every model.
    scale = 1 / max(float(np.linalg.norm(vectors.std(axis=0))), 1e-6)
    model = LogisticRegression(C=_REGULARISATION, class_weight={True: PERSON_WEIGHT, False: 1}, max_iter=1000)
    model.fit(scale * vectors, np.arange(len(vectors)) < len(real))
    return np.append(scale * model.coef_[0], model.intercept_).astype(np.float32)
