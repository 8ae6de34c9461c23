"""Writes this version's data folder and model folder for later versions to open: `python -m tests.stored.write`.

Run it once for each release that changes what is stored, and never change an archive afterwards.
"""

import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Site
from benchmarks.street import Walker, film
from tests import tiny
from tests.helpers import dressed_in
from training.drawn.dataset import draw_dataset

QUERY = "a woman in a red coat"


def train(site: Site, root: Path) -> None:
    tiny.make_bases(root / "bases")
    options = tiny.as_options(tiny.person(root / "bases") | {"epochs": 1, "warm_start.epochs": 1})
    site.run("train", "person", "--data", "drawn", "--out", "base", *options)
    options = tiny.as_options({"network.dimension": 8, "network.typical_texts": 4, "epochs": 1})
    site.run("train", "imram", "--data", "drawn", "--base", "base", "--out", "model", *options)
    config = root / "model" / "config.json"
    config.write_text(config.read_text().replace(str(root), "."))


def fill(site: Site, root: Path) -> dict:
    site.run("models", "add", "model")
    site.run("models", "activate", "model")
    with site:
        site.api.cameras.set("gate", timezone="Europe/Berlin")
        watch = site.api.watches.create(QUERY, reason="A test", min_match=0, expires_at="2099-01-01")
        pictures = sorted(root.glob("drawn/*.jpg"))[:6]
        site.api.add(pictures, camera="gate", captured_at="2027-03-01T08:30:00Z", metadata={"case": 17})
        site.http.delete("/gallery/6")
        site.http.put("/gallery/1/labels", json={"captions": ["a red coat"], "person": "7"})
        site.http.post("/feedback", json={"description": QUERY, "id": 2, "relevant": False})
        walkers = [Walker(dressed_in("red"), 100, 120, speed=40), Walker(dressed_in("blue"), 400, 120)]
        site.add_video(film(root / "clip.mp4", walkers, 2), captured_at="2027-03-02")
        key = site.api.keys.create("desk", cameras=["gate"], expires_at="2099-01-01").key
        paths = (f"/watches/{watch.id}/hits", "/watches", "/recordings", "/cameras/gate", "/admin/keys")
        replies = {path: site.http.get(path).json() for path in (*paths, '/gallery?metadata={"case":17}')}
        return {"key": key, "items": site.items(), "answer": site.search(QUERY, rerank=True), "replies": replies}


if __name__ == "__main__":
    os.environ["LOGNAME"] = "operator"
    with TemporaryDirectory() as folder:
        site = Site(root := Path(folder))
        draw_dataset(root / "drawn", people=40)
        train(site, root)
        (kept := root / "kept").mkdir()
        (kept / "expected.json").write_text(json.dumps(fill(site, root)))
        for name in ("data", "model", "bases/siglip"):
            shutil.copytree(
                root / name,
                kept / name,
                ignore=shutil.ignore_patterns("curves.png", "recipe.json", "*.lock", "*.reserve"),
            )
        shutil.make_archive(
            str(Path(__file__).with_name(version("passerby"))), "xztar", kept, owner="nobody", group="nogroup"
        )
