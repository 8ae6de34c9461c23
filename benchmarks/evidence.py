"""Measures how much of each bystander an export masks, on pictures and videos with true labels, and times it."""

import io
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
import typer
from PIL import Image

from app.cli.terminal import print_table
from benchmarks.harness import Site
from benchmarks.tracks import OVERLAP, read_tracks
from index.ingest.clips import HEIGHT, WIDTH, read_clip
from index.ingest.scenes import PAINT
from index.search.masking import LINE_COLOUR, fill
from models.detection.boxes import overlap

# A person counts as covered if this share of them is masked. Their head is this top share of their height.
COVERED, HEAD = 0.9, 1 / 7
# A pixel is masked if it is this near to the paint, or to the line around the subject, after compression.
_LEVELS, _LINE_LEVELS = 10, 70
# Someone of whom fewer pixels than this are in a picture is not counted.
_FEWEST_PIXELS = 20
_SMALL_HEIGHTS, _SMALL_SCENE = (16, 22, 32), (1280, 720)

Shares = dict[str, list[tuple[float, float]]]  # for each row of the table: how much of a person, and of their head


def main(scenes: Path, every: int = 4, first: int = 2, keep: Path | None = None) -> None:
    """SCENES has `penn-fudan` and `tracks`. One photo in `every` is used. `keep` is a folder for the exports."""
    shares: Shares = defaultdict(list)
    photos, timings = sorted((scenes / "penn-fudan/PNGImages").glob("*.png")), []
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:

        def exported(camera: str, items: Sequence[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], dict[str, bytes]]]:
            started = time.perf_counter()
            reply = site.http.post("/export", json={"results": [{"id": item["id"]} for item in items]})
            timings.append((camera, len(items), f"{(time.perf_counter() - started) / len(items):.2f} s"))
            archive = zipfile.ZipFile(io.BytesIO(reply.raise_for_status().content))
            if keep:
                archive.extractall(keep / camera)
            for place, item in enumerate(items, start=1):
                paths = (path for path in archive.namelist() if f"{place:04}-{item['id']}." in path)
                yield item, {path.rpartition("/")[0]: archive.read(path) for path in paths}

        site.upload(photos[first::every], camera="photos", detect="always")
        for item, files in exported("photos", site.items(cameras="photos")):
            _score_photo(shares, _labels(photos[0].with_name(item["filename"])), item["source"]["box"], files)
        for video in sorted((scenes / "tracks").glob("*.mp4")):
            site.run("add", video, "--camera", video.stem)
            with av.open(str(video)) as container:
                rate, truth = (
                    float(container.streams.video[0].average_rate or 0),
                    read_tracks(video.with_suffix(".txt")),
                )
            for item, files in exported(video.stem, site.items(cameras=video.stem)):
                _score_passer(shares, truth, rate, item["source"], files, site.http.get(item["clip_url"]).content)
            with av.open(str(video)) as container:
                frame = next(container.decode(video=0)).to_image()
            made = [_with_small_people(frame, photos[height::10], height) for height in _SMALL_HEIGHTS]
            added = site.upload([("small.png", scene) for scene, _ in made])
            results = exported("720p stills", [{"id": outcome["ids"][0]} for outcome in added])
            for (_, files), (_, people), height in zip(results, made, _SMALL_HEIGHTS, strict=True):
                shares[f"pasted people of {height} pixels"] += _covered(_masked(_pixels(files["scenes"])), people)
    rows = [(name, len(both), np.array(both)) for name, both in shares.items()]
    figures = [(name, n, both[:, 0].mean(), *(both >= COVERED).mean(axis=0)) for name, n, both in rows]
    headings = ("who", "count", "pixels masked", "people covered", "heads covered")
    print_table(headings, [(name, n, *(f"{share:.1%}" for share in rest)) for name, n, *rest in figures])
    print_table(("export", "items", "an item"), timings)


def _score_photo(shares: Shares, labels: np.ndarray, box: Sequence[int], files: dict[str, bytes]) -> None:
    people = [labels == number for number in range(1, labels.max() + 1)]
    fits = [overlap(box, _box_of(person)) for person in people]
    subject = people.pop(int(np.argmax(fits))) if max(fits) >= OVERLAP else None
    if subject is not None:
        masked = _masked(_pixels(files["scenes"]))
        shares["bystanders in photos"] += _covered(masked, people)
        shares["subjects in photos"] += _covered(masked, [subject])
        inside = [person[box[1] : box[3], box[0] : box[2]] for person in people]
        shares["parts of bystanders in crops"] += _covered(_masked(_pixels(files[""])), inside)


def _score_passer(
    shares: Shares, truth: np.ndarray, rate: float, source: dict[str, Any], files: dict[str, bytes], stored: bytes
) -> None:
    rows = truth[truth[:, 0] == round(source["seconds"] * rate)]
    subject = max(rows, key=lambda row: overlap(source["box"], row[2:6]))[1]
    masked = _masked(_pixels(files["scenes"]))
    shares["bystanders in frames"] += _covered(masked, _in_view(rows[:, 2:6], rows[:, 1] == subject, masked.shape))
    with av.open(io.BytesIO(files["clips"]), "r") as container:
        for frame, (seconds, _, layout) in zip(container.decode(video=0), read_clip(stored), strict=True):
            rows = truth[truth[:, 0] == round((source["first_seen"] + seconds) * rate)]
            boxes = np.array([layout.in_view(row[2:6]) for row in rows])
            people = _in_view(boxes, rows[:, 1] == subject, (HEIGHT, WIDTH))
            shares["bystanders in clips' frames"] += _covered(_masked(frame.to_ndarray(format="rgb24")), people)


def _in_view(boxes: np.ndarray, is_subject: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The middle half of each bystander's true box, less the subject's box if the subject stands in front."""
    people = []
    for left, top, right, bottom in np.rint(boxes[~is_subject]).astype(int).tolist():
        inset = (right - left) // 4
        fill(person := np.zeros(shape, np.uint8), (left + inset, top, right - inset, bottom), 1)
        for front in np.rint(boxes[is_subject & (boxes[:, 3] > bottom)]).astype(int).tolist():
            fill(person, front, 0)
        people.append(person > 0)
    return people


def _with_small_people(frame: Image.Image, photos: Sequence[Path], height: int) -> tuple[bytes, list[np.ndarray]]:
    """The first person of each photo, cut out and pasted into a frame at 720p, and the pixels of each."""
    scene, people, rng = frame.resize(_SMALL_SCENE), [], np.random.default_rng(height)
    for place, photo in enumerate(photos):
        box = left, top, right, bottom = _box_of(labelled := _labels(photo) == 1)
        figure = Image.open(photo).convert("RGB")
        figure.putalpha(Image.fromarray(labelled))
        figure = figure.crop(box).resize((round(height * (right - left) / (bottom - top)), height))
        corner = round((place + 0.5) * scene.width / len(photos)), int(rng.integers(scene.height - height))
        scene.paste(figure, corner, figure)
        (alone := Image.new("L", scene.size)).paste(figure.getchannel("A"), corner)
        people.append(np.asarray(alone) > 127)
    scene.save(content := io.BytesIO(), "PNG")
    return content.getvalue(), people


def _covered(masked: np.ndarray, people: Sequence[np.ndarray]) -> Iterator[tuple[float, float]]:
    for person in (person for person in people if person.sum() >= _FEWEST_PIXELS):
        _, top, _, bottom = _box_of(person)
        head = slice(top, top + max(round(HEAD * (bottom - top)), 1))
        yield masked[person].mean(), masked[head][person[head]].mean()


def _masked(pixels: np.ndarray) -> np.ndarray:
    """Single grey pixels of a person do not count."""
    grey, line = (np.abs(pixels.astype(int) - colour).max(axis=-1) for colour in (PAINT, LINE_COLOUR))
    patch = np.ones((3, 3), np.uint8)
    on_line = cv2.dilate((line <= _LINE_LEVELS).view(np.uint8), patch)
    return cv2.morphologyEx((grey <= _LEVELS).view(np.uint8) | on_line, cv2.MORPH_OPEN, patch) > 0


def _labels(photo: Path) -> np.ndarray:
    return np.asarray(Image.open(photo.parent.with_name("PedMasks") / f"{photo.stem}_mask.png"))


def _pixels(jpeg: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(jpeg)))


def _box_of(person: np.ndarray) -> tuple[int, int, int, int]:
    left, top, width, height = cv2.boundingRect(person.astype(np.uint8))
    return left, top, left + width, top + height


if __name__ == "__main__":
    typer.run(main)
