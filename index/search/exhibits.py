"""Makes the files that an export holds for an item: its picture, scene and clip, with bystanders masked or shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import sqlalchemy as sa
from PIL import Image

from index.ingest import renditions
from index.ingest.clips import HEIGHT, WIDTH, Layout, read_clip, write_clip
from index.ingest.colours import colours_of
from index.ingest.frames import VideoError
from index.ingest.scenes import PAINT, SCENE_SIDE, is_crop, with_margin
from index.parts import Parts
from index.search.masking import Mask, boxed, bystanders, fill, mask_of, masked
from index.store.database import Row
from index.store.schema import appearances
from models.detection.boxes import Box, Found, area, covered, moved, overlap, rescaled, within
from models.detection.detector import LIKELY, SURE, Detector, Pixels
from models.detection.everyone import everyone_in_crops, everyone_in_scene
from models.detection.regions import size_of
from models.pictures import PictureError, decode, open_picture
from models.runtime.priority import right_of_way
from models.support.errors import ConflictError

_CLIP_CRF = 18
# A detection that overlaps the tracked box by this much, as intersection over union, is the subject.
_SUBJECT_OVERLAP = 0.5
# The detector is shown this many pixels of a clip on each side of the subject.
_CLIP_CONTEXT = 14
# A frame in which the subject's box is less like their picture than this, by colours, may show someone else there.
# The second is for when another box touches theirs.
_LEAST_LIKENESS, _LEAST_IN_COMPANY = 0.65, 0.8
# After JPEG, erased people are grey within this many levels, in patches of at least this size.
_PAINT_LEVELS, _PAINT_PATCH = 3, np.ones((7, 7), np.uint8)


@dataclass
class Exhibits:
    """Without a detector, bystanders are shown."""

    parts: Parts
    detector: Detector | None
    # Many items may share a scene, which is searched once.
    _searched: dict[str, list[Found]] = field(default_factory=dict)

    def of(self, item: Row) -> dict[str, bytes]:
        """By `picture`, `scene` and `clip`. There are none if the item has just been erased."""
        right_of_way.give()
        storage = self.parts.storage
        try:
            stored = storage.picture(item.digest).read_bytes()
            files = self._from_scene(item, stored) if item.scene else {"picture": self._taken_whole(stored)}
            return files | ({"clip": self._clip(storage.clip(item.clip).read_bytes(), stored)} if item.clip else {})
        except FileNotFoundError:
            return {}
        except (PictureError, VideoError) as error:
            raise ConflictError(f"Nothing was exported: a stored file of picture {item.id} is damaged.") from error

    def _taken_whole(self, stored: bytes) -> bytes:
        """Its subject is whoever takes up most of it."""
        if not self.detector:
            return renditions.full_view(stored)
        pixels = np.asarray(decode(stored, renditions.VIEW_SIDE))
        if is_crop(*(size := size_of(pixels))):
            # In so tight a picture, a doubtful guess is nearly always a part of the subject.
            found = [guess for guess in everyone_in_crops(self.detector, [pixels])[0] if guess.confidence >= LIKELY]
        else:
            found = everyone_in_scene(self.detector, pixels)
        likely = (guess.box for guess in found if guess.confidence >= LIKELY)
        subject = max(likely, key=area, default=(0, 0, *size))
        return _picture(stored, mask_of(bystanders(subject, found), subject, size))

    def _from_scene(self, item: Row, crop: bytes) -> dict[str, bytes]:
        # Read before the scene, since erasing someone paints the scene first and then drops their box.
        known = self.parts.database.rows(sa.select(appearances).filter_by(scene=item.scene))
        stored = self.parts.storage.scene(item.scene).read_bytes()
        stored_size, scene = open_picture(stored).size, np.asarray(decode(stored, SCENE_SIDE))
        size = size_of(scene)
        subject = left, top, right, bottom = rescaled(item.source["box"], _original_size(item), size)
        if not self.detector:
            return {"picture": renditions.full_view(crop), "scene": _jpeg(boxed(scene, subject))}
        if item.scene not in self._searched:
            self._searched[item.scene] = everyone_in_scene(self.detector, scene)
        boxes = [rescaled(row.box, stored_size, size) for row in known if row.track != item.track]
        if "seconds" in item.source:
            # In a video, a box may be where someone was only expected. A wide one is the whole way of someone lost.
            others = [Found(box, LIKELY) for box in boxes if box[2] - box[0] <= box[3] - box[1]]
        else:
            others = [Found(box, SURE) for box in boxes]
        mask = mask_of([*others, *bystanders(subject, self._searched[item.scene])], subject, size)
        # Someone who was erased is gone from the scene, but may still show in the crop.
        in_crop = mask[top:bottom, left:right] | _painted_out(scene[top:bottom, left:right])
        return {"picture": _picture(crop, in_crop), "scene": _jpeg(boxed(masked(scene, mask), subject))}

    def _clip(self, stored: bytes, crop: bytes) -> bytes:
        times, frames, layouts = zip(*read_clip(stored), strict=True)
        if self.detector:
            best = np.asarray(decode(crop))
            shown = _subject_alone(self.detector, frames, layouts, colours_of(best, (0, 0, *size_of(best))))
        else:
            shown = [boxed(frame, at.in_view(at.subject)) for frame, at in zip(frames, layouts, strict=True)]
        return write_clip(zip(times, shown, strict=True), _CLIP_CRF)


def _subject_alone(
    detector: Detector, frames: Sequence[Pixels], layouts: Sequence[Layout], colours: np.ndarray
) -> list[Pixels]:
    """Everything outside the subject's box is masked, so that nobody there depends on being found in every frame."""
    size, tracked = (WIDTH, HEIGHT), [layout.in_view(layout.subject) for layout in layouts]
    around = [within(np.add(box, np.array([-1, -1, 1, 1]) * _CLIP_CONTEXT).tolist(), size) for box in tracked]
    parts = [frame[top:bottom, left:right] for frame, (left, top, right, bottom) in zip(frames, around, strict=True)]
    subjects, others = [], []
    for box, part, guesses in zip(tracked, around, everyone_in_crops(detector, parts), strict=True):
        found = [Found(moved(guess.box, *part[:2]), guess.confidence) for guess in guesses]
        subjects.append(_detected(box, found))
        others.append(bystanders(subjects[-1], found))
    shown = []
    for number, (frame, layout, subject) in enumerate(zip(frames, layouts, subjects, strict=True)):
        # Whoever was followed, or found in a neighbouring frame, is there even if the detector misses them now.
        nearby = [other.box for some in others[max(number - 1, 0) : number + 2] for other in some]
        expected = [Found(box, LIKELY) for box in (*nearby, *map(layout.in_view, layout.others))]
        outside = np.ones((HEIGHT, WIDTH), np.uint8)
        fill(outside, kept := with_margin(subject), 0)
        least = _LEAST_IN_COMPANY if any(covered(p.box, subject) for p in expected) else _LEAST_LIKENESS
        if colours_of(frame, within(subject, size)) @ colours < least:
            outside[:] = 1
        shown.append(boxed(masked(frame, outside | mask_of([*others[number], *expected], subject, size)), kept))
    return shown


def _detected(tracked: Box, found: Sequence[Found]) -> Box:
    """A detection fits the subject better than a box that was carried along by optical flow."""
    fitting = (p.box for p in found if p.confidence >= SURE and overlap(p.box, tracked) >= _SUBJECT_OVERLAP)
    return max(fitting, key=lambda box: overlap(box, tracked), default=tracked)


def _painted_out(pixels: Pixels) -> Mask:
    grey = cv2.inRange(pixels, np.subtract(PAINT, _PAINT_LEVELS), np.add(PAINT, _PAINT_LEVELS)) // 255
    return cv2.dilate(cv2.morphologyEx(grey, cv2.MORPH_OPEN, _PAINT_PATCH, borderValue=0), _PAINT_PATCH)


def _picture(stored: bytes, mask: Mask) -> bytes:
    """With nothing to mask, it is the very picture that the gallery serves."""
    if not mask.any():
        return renditions.full_view(stored)
    pixels = np.asarray(decode(stored, renditions.VIEW_SIDE))
    return _jpeg(masked(pixels, cv2.resize(mask, size_of(pixels), interpolation=cv2.INTER_NEAREST)))


def _original_size(item: Row) -> tuple[int, int]:
    return item.source["width"], item.source["height"]


def _jpeg(pixels: Pixels) -> bytes:
    return renditions.evidence(Image.fromarray(pixels))
