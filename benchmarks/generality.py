"""Compares models on what training did not aim at: short queries, rare words, typos, languages, other pictures."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from app.cli.terminal import print_table
from benchmarks.witness import Searcher
from models.runtime.base import Vectors
from models.text import normalise, words
from training.data.load import load_dataset, load_split
from training.data.sample import Sample
from training.drawn.dataset import draw_dataset
from training.evaluation.metrics import rank
from training.evaluation.protocol import captions

COLOURS = "black|white|gray|red|orange|yellow|green|blue|purple|pink|brown"
THINGS = "dress|coat|jacket|shirt|skirt|shorts|pants|backpack|bag|shoes|hat|umbrella|sweater"
RARE_COUNT, TYPO_QUERIES = 5, 400
# Model-written.
TRANSLATIONS = {
    "red dress": ("vestido rojo", "robe rouge", "rotes Kleid", "красное платье", "红色连衣裙"),
    "yellow shirt": ("camisa amarilla", "chemise jaune", "gelbes Hemd", "жёлтая рубашка", "黄色衬衫"),
    "green jacket": ("chaqueta verde", "veste verte", "grüne Jacke", "зелёная куртка", "绿色夹克"),
    "white skirt": ("falda blanca", "jupe blanche", "weißer Rock", "белая юбка", "白色短裙"),
    "blue backpack": ("mochila azul", "sac à dos bleu", "blauer Rucksack", "синий рюкзак", "蓝色背包"),
    "black dress": ("vestido negro", "robe noire", "schwarzes Kleid", "чёрное платье", "黑色连衣裙"),
}
# Each query with the people that it should find.
Queries = list[tuple[str, set[str]]]


@dataclass(frozen=True)
class Check:
    name: str
    gallery: str
    queries: Queries


def val_checks(train: Sequence[Sample], val: Sequence[Sample]) -> list[Check]:
    """A person is right for a word or phrase if one of their captions has it."""
    phrases, mentions = defaultdict(set), defaultdict(set)
    for sample in val:
        text = normalise(" . ".join(sample.captions)).replace("grey", "gray")
        for phrase in re.findall(rf"\b(?:{COLOURS}) (?:{THINGS})\b", text):
            phrases[phrase].add(sample.person)
        for word in words(text):
            mentions[word].add(sample.person)
    seen = Counter(word for caption in captions(train) for word in words(caption))
    rare = [(w, people) for w, people in mentions.items() if seen[w] < RARE_COUNT and len(w) > 3 and len(people) > 1]
    rng = random.Random(0)
    typos = [(mistype(s.captions[0], rng), {s.person}) for s in rng.sample(list(val), min(TYPO_QUERIES, len(val)))]
    foreign = [(text, phrases[phrase]) for phrase, texts in TRANSLATIONS.items() if phrases[phrase] for text in texts]
    return [
        Check("colour and garment", "val", [(text, people) for text, people in phrases.items() if len(people) > 2]),
        Check("one rare word", "val", rare),
        Check("captions with typos", "val", typos),
        Check("five other languages", "val", foreign),
    ]


def mistype(caption: str, rng: random.Random) -> str:
    """Drop a letter from, or swap two in, a quarter of the longer words."""

    def slip(match: re.Match[str]) -> str:
        word, at = match[0], rng.randrange(1, len(match[0]) - 1)
        slips = (word[:at] + word[at + 1 :], word[:at] + word[at + 1] + word[at] + word[at + 2 :])
        return rng.choice(slips) if rng.random() < 0.25 else word

    return re.sub(r"\w{4,}", slip, caption)


def own_captions(name: str, samples: Sequence[Sample]) -> Check:
    return Check(name, name, [(caption, {sample.person}) for sample in samples for caption in sample.captions])


def mean_average_precision(texts: Vectors, queries: Queries, samples: Sequence[Sample], images: Vectors) -> float:
    each = (
        rank([images @ vector], ["hit"], ["hit" if s.person in people else "miss" for s in samples]).average_precision
        for vector, (_, people) in zip(texts, queries, strict=True)
    )
    return round(100 * float(np.mean(list(each))), 1)


def main(
    data: Path,
    other: Annotated[list[Path] | None, typer.Option()] = None,
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
    pictures: Annotated[int | None, typer.Option(help="Only the first so many of the val split.")] = None,
) -> None:
    """Gives mAP. `data` is what `person` was trained on; each `--other` is a data set of other pictures."""
    dataset = load_dataset(data)
    val = dataset.val[:pictures]
    with TemporaryDirectory() as folder:
        draw_dataset(Path(folder), people=1000, pictures=1)
        others = {path.stem: load_split(path, "val") for path in other or ()} | {
            "drawn": load_split(Path(folder), "val")
        }
        checks = val_checks(dataset.train, val) + [own_captions(*pair) for pair in others.items()]
        galleries, columns = others | {"val": val}, {}
        for model in ("siglip2", "person"):
            searcher = Searcher(model, cache)
            images = {name: searcher.features(name, samples).vectors for name, samples in galleries.items()}
            columns[model] = [
                mean_average_precision(
                    searcher.encoder.encode_texts([text for text, _ in c.queries]),
                    c.queries,
                    galleries[c.gallery],
                    images[c.gallery],
                )
                for c in checks
            ]
    rows = zip((c.name for c in checks), (len(c.queries) for c in checks), *columns.values(), strict=True)
    print_table(("mAP", "queries", *columns), rows)


if __name__ == "__main__":
    typer.run(main)
