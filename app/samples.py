"""Drawn people for an empty gallery, so that there is something to search."""

from pathlib import Path
from tempfile import TemporaryDirectory

from index.caller import Caller
from index.gallery import Gallery
from index.ingest.pictures import Outcome, Upload
from training.drawn.dataset import draw_dataset

CAMERA, PEOPLE, PICTURES = "drawn samples", 48, 2


def add_samples(gallery: Gallery, caller: Caller) -> list[Outcome]:
    with TemporaryDirectory() as folder:
        draw_dataset(Path(folder), PEOPLE, PICTURES)
        uploads = (Upload.of_file(path.name, path, camera=CAMERA) for path in sorted(Path(folder).glob("*.jpg")))
        return list(gallery.add_pictures(caller, uploads))
