"""How a model fares on the way that witnesses speak: negation, `exclude` in other languages, and pasted appeals."""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from app.cli.terminal import print_table, progress
from app.settings import read_settings
from index.search import excluding
from index.search.target import Target
from models.encoder import Encoder, ImageFeatures
from models.folder import ModelFolder
from models.reranker import CANDIDATES, blended
from models.wording.understanding import Understood, understand
from training.data.load import load_dataset
from training.data.sample import Sample, captions_by_person
from training.evaluation.protocol import embed_pictures

BEST = 25
# A case counts if at least this many pictures fit it, or the best would have to include wrong ones.
FEWEST_RIGHT = 2 * BEST
APPEALS = 300
# The wordings, translations and appeals are model-written.
WORDINGS = ("{} without {}", "{} who isn't wearing {}", "{}, no {}")
# PA-100K's columns for each thing, and its name in five other languages.
ATTRIBUTES = {
    "backpack": (["Backpack"], ("mochila", "sac à dos", "Rucksack", "рюкзак", "背包")),
    "hat": (["Hat"], ("sombrero", "chapeau", "Hut", "шляпа", "帽子")),
    "glasses": (["Glasses"], ("gafas", "lunettes", "Brille", "очки", "眼镜")),
    "handbag": (["HandBag"], ("bolso de mano", "sac à main", "Handtasche", "сумочка", "手提包")),
    "shoulder bag": (["ShoulderBag"], ()),
    "bag": (["HandBag", "ShoulderBag", "Backpack"], ()),
    "shorts": (["Shorts"], ("pantalones cortos", "un short", "kurze Hose", "шорты", "短裤")),
    "skirt": (["Skirt&Dress"], ("falda", "jupe", "Rock", "юбка", "裙子")),
    "short sleeves": (["ShortSleeve"], ()),
}
# In CUHK-PEDES, a person has a thing if any of their captions says so.
MENTIONS = {
    "backpack": r"back ?pack",
    "red": r"\bred\b",
    "yellow": r"\byellow\b",
    "pink": r"\bpink\b",
    "jeans": r"\bjeans\b",
    "shorts": r"\bshorts\b",
    "dress": r"\bdress\b(?! (shirt|pants|shoes|slacks))",
}
APPEAL_TEXTS = (
    "Police are appealing for the public's help to trace someone who has been missing from the Riverside area since "
    "Tuesday evening. Relatives say that this is completely out of character, and officers are increasingly concerned. "
    "Anyone who was driving along Mill Lane between 18:00 and 19:30 is asked to check their dash cam. {}",
    "PLEASE SHARE! Nobody has heard anything for three days and we are sick with worry. {} We have tried the hospitals "
    "and the shelters with no luck. If you know anything at all, ring 0113 496 0123, day or night. Thank you so much.",
    "{} This person walked out of the Green Park shopping centre on 2 March without paying, and then got into a white "
    "van. The investigation is at an early stage. Tips can be sent in confidence to tips@example.org.",
    "I was waiting for the number nine after work, and the place was really busy because of the match. Out of nowhere "
    "somebody pushed past me and jumped the barrier. It all happened so fast that nobody managed to do anything, and "
    "the driver had already shut the doors, so I gave a statement the next morning. {}",
)
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Pictures:
    name: str
    features: ImageFeatures
    things: dict[str, Flags]
    descriptions: dict[str, Flags]


class Searcher:
    """The service's steps, on vectors that are kept between runs."""

    def __init__(self, model: str, cache: Path | None) -> None:
        settings = read_settings()
        self._folder, self._cache = ModelFolder.open(model), cache
        self.encoder = Encoder.load(self._folder, settings.cache_dir, settings.device)

    def features(self, name: str, samples: Sequence[Sample]) -> ImageFeatures:
        file = self._cache and self._cache / f"{self._folder.fingerprint}-{name}-{len(samples)}.npz"
        if file and file.is_file():
            return ImageFeatures(np.load(file)["vectors"], np.load(file).get("regions"))
        with progress() as report:
            features = embed_pictures(self.encoder, samples, report)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            np.savez(file, **{name: part for name, part in features._asdict().items() if part is not None})
        return features

    def best(self, features: ImageFeatures, target: Target, rerank: bool = False) -> NDArray[np.int64]:
        scores = features.vectors @ (target.vector if target.penalty is None else target.vector - target.penalty)
        best = np.argsort(-scores)[:CANDIDATES]
        if rerank and (reranker := self.encoder.reranker) and target.reading and features.regions is not None:
            evidence = reranker.weigh(target.reading, features.regions[best], features.vectors[best])
            best = best[np.argsort(-blended(scores[best], evidence, reranker.settings.blend))]
        return best[:BEST]


def read_pa100k(folder: Path) -> tuple[list[Sample], dict[str, Flags]]:
    """The pictures, and which of them have each attribute."""
    rows = list(csv.DictReader((folder / "attributes.csv").read_text().splitlines()))
    has = {column: np.array([row[column] == "1" for row in rows]) for column in rows[0]}
    return [Sample(folder / row["image"], "", ()) for row in rows], has


def street_pictures(searcher: Searcher, folder: Path) -> Pictures:
    samples, has = read_pa100k(folder)
    features = searcher.features("pa100k", samples)
    things = {thing: np.any([has[c] for c in columns], axis=0) for thing, (columns, _) in ATTRIBUTES.items()}
    descriptions = {"a man": ~has["Female"], "a woman": has["Female"]}
    descriptions["a man in short sleeves"] = ~has["Female"] & has["ShortSleeve"]
    return Pictures("PA-100K", features, things, descriptions)


def captioned_pictures(searcher: Searcher, val: Sequence[Sample]) -> Pictures:
    said = {person: " ".join(captions).lower() for person, captions in captions_by_person(val).items()}

    def mentions(pattern: str) -> NDArray[np.int64]:
        return np.array([len(re.findall(pattern, said[sample.person])) for sample in val])

    is_woman = mentions(r"\b(she|her|woman|girl|lady)\b") > mentions(r"\b(he|his|man|boy|guy)\b")
    things = {thing: mentions(pattern) > 0 for thing, pattern in MENTIONS.items()}
    return Pictures("CUHK-PEDES", searcher.features("val", val), things, {"a man": ~is_woman, "a woman": is_woman})


def exclusions(searcher: Searcher, pictures: Pictures) -> Iterator[list[object]]:
    """For each way of asking: the percentages of the best who have the thing, and who fit the description."""
    found: dict[str, list[tuple[str, float, float, float]]] = defaultdict(list)
    wordings = cycle(WORDINGS)
    for (thing, has), (description, fits) in product(pictures.things.items(), pictures.descriptions.items()):
        if (fits & ~has).sum() < FEWEST_RIGHT:
            continue
        text = next(wordings).format(description, thing)
        ways = [("description alone", Understood(description)), ("negation, taken as it is", Understood(text))]
        ways += [("negation", understand(text))]
        ways += [("negation, re-ranked", understand(text))] if searcher.encoder.reranker else []
        translations = ATTRIBUTES[thing][1] if pictures.name == "PA-100K" else ()
        ways += [("exclude, other languages", understand(description, [word])) for word in translations]
        for way, understood in ways:
            target = Target.of(searcher.encoder, understood)
            best = searcher.best(pictures.features, target, rerank=way.endswith("re-ranked"))
            chances = target.chances(pictures.features.vectors[best])
            found[way].append(
                (thing, has[best].mean(), fits[best].mean(), np.nan if chances is None else chances.mean())
            )
    for way, cases in found.items():
        has_it, fitting, match = np.mean([case[1:] for case in cases], axis=0)
        each = {thing: np.mean([case[1] for case in cases if case[0] == thing]) for thing, *_ in cases}
        over = ", ".join(f"{thing} {100 * share:.0f}" for thing, share in each.items() if share > 0.0401)
        yield [pictures.name, way, len(cases), f"{100 * has_it:.1f}", f"{100 * fitting:.1f}", f"{match:.2f}", over]


def first_hits(searcher: Searcher, pictures: Pictures, val: Sequence[Sample], appeals: int) -> Iterator[list[object]]:
    """Rank-1 of texts as they are, and as they are understood."""

    def rank1(queries: Sequence[tuple[str, Understood]]) -> str:
        # A text of which nothing is left is refused, which counts as a miss.
        targets = ((person, Target.of(searcher.encoder, one)) for person, one in queries if one.description)
        hits = sum(val[searcher.best(pictures.features, target)[0]].person == person for person, target in targets)
        return f"{100 * hits / len(queries):.1f}"

    captions = [(sample.person, caption) for sample in val for caption in sample.captions]
    some = random.Random(0).sample(captions, min(appeals, len(captions)))
    groups = {
        f"captions that are changed, of {len(captions)}": [c for c in captions if understand(c[1]) != Understood(c[1])],
        "captions alone": some,
        "the same in appeals": [(person, appeal.format(c)) for (person, c), appeal in zip(some, cycle(APPEAL_TEXTS))],
    }
    for name, texts in groups.items():
        if texts:
            plain, understood = ([(person, read(text)) for person, text in texts] for read in (Understood, understand))
            yield [name, len(texts), rank1(plain), rank1(understood)]


def main(
    data: Annotated[Path, typer.Argument(help="CUHK-PEDES.")],
    pa100k: Annotated[Path, typer.Argument(help="Crops of PA-100K, with attributes.csv.")],
    model: str = "person",
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
    pictures: Annotated[int | None, typer.Option(help="Only the first so many of the val split.")] = None,
    appeals: Annotated[int, typer.Option(help="How many captions to put in appeals. 0 skips Rank-1.")] = APPEALS,
    weight: Annotated[float, typer.Option(help="To try another weight for what is excluded.")] = excluding.WEIGHT,
    share: Annotated[float, typer.Option(help="Another share of 'a person' to take off.")] = excluding.ANYONE_SHARE,
    template: Annotated[str, typer.Option(help="Another wording for it.")] = excluding.SOMEONE_WITH,
) -> None:
    excluding.WEIGHT, excluding.ANYONE_SHARE, excluding.SOMEONE_WITH = weight, share, template
    searcher, val = Searcher(model, cache), load_dataset(data).val[:pictures]
    captioned = captioned_pictures(searcher, val)
    rows = [row for one in (street_pictures(searcher, pa100k), captioned) for row in exclusions(searcher, one)]
    print_table((f"best {BEST}", "asked by", "cases", "have it %", "fit %", "match", "over 4%"), rows)
    if appeals:
        print_table(("Rank-1", "texts", "as they are", "understood"), first_hits(searcher, captioned, val, appeals))


if __name__ == "__main__":
    typer.run(main)
