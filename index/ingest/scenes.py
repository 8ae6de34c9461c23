"""Tells a scene from a crop, cuts the people out of it, and paints them out again."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PIL import Image

from index.ingest import renditions
from index.ingest.given_boxes import Boxes, in_pixels, reduced, turned_size
from index.ingest.sightings import Scene, Sighting, new_name
from models.config import Detect
from models.detection.boxes import Box, Size
from models.detection.detector import Detector
from models.encoder import Encoder
from models.pictures import decode, open_picture, upright_size

# A scene is reduced by a whole factor, as far as keeps this many pixels on its shorter side.
SCENE_SIDE = 1080
# Hair, hands and bags reach a little past a detector's box.
_MARGIN = 0.08
PAINT = (128, 128, 128)
# Heights as multiples of the width, and sizes in pixels.
_UPRIGHT, _TALL, _TALLEST_SCREEN = 1.1, 1.9, 2.5
_SMALL, _NARROW, _SHORTEST_SCREEN = 256, 320, 1280


def is_crop(width: int, height: int) -> bool:
    """Taller than a phone's photo or screenshot, or upright and narrow, or too small to be a scene."""
    screenshot = _SHORTEST_SCREEN <= height <= _TALLEST_SCREEN * width
    tall = height >= _TALL * width and not screenshot
    return tall or (height >= _UPRIGHT * width and width <= _NARROW) or max(width, height) <= _SMALL


def taken_whole(content: bytes, detect: Detect) -> bool:
    return detect == "never" or (detect == "auto" and is_crop(*upright_size(content)))


def people_in(
    content: bytes, detector: Callable[[], Detector], encoder: Encoder, rotate: int = 0, given: Boxes | None = None
) -> list[Sighting]:
    """Those in the `given` boxes, or else those found. `rotate` is the degrees clockwise that make them upright."""
    picture, size = decode(content, SCENE_SIDE).rotate(-rotate, expand=True), turned_size(upright_size(content), rotate)
    if given is None:
        placed = [(box, source(box, picture.size, size)) for box in person_boxes(picture, detector)]
    else:
        exact = in_pixels(given, upright_size(content), rotate)
        placed = [(reduced(box, size, picture.size), source(box, size, size)) for box in exact]
    if not (people := {new_name(): person for person in placed}):
        return []
    scene = Scene(new_name(), renditions.scene(picture), {track: box for track, (box, _) in people.items()})
    return [
        Sighting.of([renditions.crop(picture, box)], encoder, track=track, scene=scene, source=origin)
        for track, (box, origin) in people.items()
    ]


def source(box: Sequence[int], stored: Size, original: Size) -> dict[str, object]:
    """A box in the stored scene, as one in the picture that was sent."""
    scaled = [round(edge * whole / part) for edge, whole, part in zip(box, original * 2, stored * 2, strict=True)]
    return {"box": scaled, "width": original[0], "height": original[1]}


def paint_out(stored: bytes, boxes: Iterable[Sequence[int]]) -> bytes:
    picture = open_picture(stored).convert("RGB")
    for box in boxes:
        picture.paste(PAINT, with_margin(box))
    return renditions.scene(picture)


def with_margin(box: Sequence[int]) -> Box:
    left, top, right, bottom = box
    across, down = round(_MARGIN * (right - left)) + 2, round(_MARGIN / 2 * (bottom - top)) + 2
    return left - across, top - down, right + across, bottom + down


def person_boxes(picture: Image.Image, detector: Callable[[], Detector]) -> list[Box]:
    # Imported late, so that a gallery of crops neither waits for OpenCV nor holds it.
    from models.detection.regions import find_people

    return [person.box for person in find_people(detector(), np.asarray(picture))]
