"""Short queries on pictures that no model here was trained on: other cameras' crops, and sharp street photos."""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from scipy.io import loadmat
from sklearn.metrics import average_precision_score

from app.cli.terminal import print_table
from benchmarks.witness import Flags, Searcher, read_pa100k
from training.data.sample import Sample

# A model-written query for each of PA-100K's columns about appearance.
PA100K = {
    "Female": "a woman",
    "AgeOver60": "an elderly person",
    "AgeLess18": "a child",
    "Hat": "a person wearing a hat",
    "Glasses": "a person wearing glasses",
    "HandBag": "a person carrying a handbag",
    "ShoulderBag": "a person with a shoulder bag",
    "Backpack": "a person with a backpack",
    "HoldObjectsInFront": "a person holding something in front",
    "ShortSleeve": "a person in short sleeves",
    "LongSleeve": "a person in long sleeves",
    "UpperStride": "a person in a striped top",
    "UpperLogo": "a person with a logo on their top",
    "UpperPlaid": "a person in a plaid shirt",
    "LongCoat": "a person in a long coat",
    "Trousers": "a person wearing trousers",
    "Shorts": "a person wearing shorts",
    "Skirt&Dress": "a person in a skirt or dress",
    "boots": "a person wearing boots",
}
CHILD_QUERIES = ("a child", "lost child", "a kid", "un niño", "ein Kind")
NO_GARMENTS = ("null", "skin", "hair", "accessories")
FEWEST_PHOTOS = 10


class Check(NamedTuple):
    name: str
    gallery: str
    pictures: list[Sample]
    queries: dict[str, Flags]


def other_cameras(folder: Path) -> list[Check]:
    pictures, columns = read_pa100k(folder)
    has = {query: columns[column] for column, query in PA100K.items()}
    children = dict.fromkeys(CHILD_QUERIES, has["a child"])
    return [Check("attributes", "pa100k", pictures, has), Check("a child", "pa100k", pictures, children)]


def street_photos(folder: Path) -> list[Check]:
    """The photos of Clothing Co-Parsing that have tags."""
    names = [str(name[0]) for name in loadmat(folder / "label_list.mat")["label_list"][0]]
    files = sorted((folder / "annotations" / "image-level").glob("*.mat"))
    tagged = np.array([np.isin(range(len(names)), loadmat(file)["tags"]) for file in files])
    has = {
        name: flags
        for name, flags in zip(names, tagged.T, strict=True)
        if name not in NO_GARMENTS and flags.sum() >= FEWEST_PHOTOS
    }
    photos = [Sample(folder / "photos" / f"{file.stem}.jpg", "", ()) for file in files]
    return [Check("single garments", "ccp", photos, has)]


def mean_average_precision(searcher: Searcher, check: Check) -> float:
    images = searcher.features(check.gallery, check.pictures).vectors
    texts = searcher.encoder.encode_texts(list(check.queries))
    each = [
        average_precision_score(has, images @ text) for has, text in zip(check.queries.values(), texts, strict=True)
    ]
    return round(100 * float(np.mean(each)), 1)


def main(
    pa100k: Annotated[Path, typer.Argument(help="Crops of PA-100K, with attributes.csv.")],
    ccp: Annotated[Path, typer.Argument(help="The Clothing Co-Parsing data set.")],
    model: list[str] = ["siglip2", "person"],  # noqa: B006
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
) -> None:
    checks, searchers = other_cameras(pa100k) + street_photos(ccp), [Searcher(name, cache) for name in model]
    rows = [[c.name, len(c.queries), *(mean_average_precision(searcher, c) for searcher in searchers)] for c in checks]
    print_table(("mAP", "queries", *model), rows)


if __name__ == "__main__":
    typer.run(main)
