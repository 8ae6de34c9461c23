"""Drawn people for an empty gallery, so that there is something to search."""

from pathlib import Path
from tempfile import TemporaryDirectory

from index.gallery import Gallery
from index.ingest.pictures import Outcome, Upload
from index.ingest.writer import add_pictures
from training.drawn.dataset import draw_dataset

CAMERA, PEOPLE, PICTURES = "drawn samples", 48, 2


def add_samples(gallery: Gallery, actor: str) -> list[Outcome]:
    with TemporaryDirectory() as folder:
        draw_dataset(Path(folder), PEOPLE, PICTURES)
        uploads = (Upload.of_file(path.name, path, camera=CAMERA) for path in sorted(Path(folder).glob("*.jpg")))
        return list(add_pictures(gallery, uploads, actor))
