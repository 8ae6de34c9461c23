"""Follows people from frame to frame by where they are heading and what colours they wear."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict

from index.ingest import renditions
from index.ingest.sightings import new_name
from models.detection.detector import SURE, Box, Found, covered

BEST_CROPS = 3
# Someone who is hidden for longer comes back as another passer-by.
PATIENCE_SECONDS = 6.0
# In body heights: how far a box may lie from where it was expected, at once and for each second unseen.
_JITTER, _SPEED, _FURTHEST = 0.35, 1.3, 3.0
_BANDS, _LEVELS = 4, 4
# How far colours may differ from one frame to the next, and after more than a blink of this many seconds.
_UNLIKE, _UNLIKE_LATER, _BLINK = 0.58, 0.36, 1.1
_IMPOSSIBLE = 1e3


class _State(BaseModel):
    """All of it goes into a checkpoint."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Still(_State):
    """The frame that a track's best crop came from."""

    name: str
    content: bytes
    size: tuple[int, int]
    original_size: tuple[int, int]
    seconds: float
    boxes: dict[str, Box]


class Track(_State):
    name: str
    first_seen: float
    last_seen: float
    box: Box
    colours: list[float]
    velocity: tuple[float, float] = (0, 0)
    confidence: float = 0
    crops: list[tuple[float, bytes]] = []  # with their merit, best first
    still: Still | None = None

    @property
    def glimpsed(self) -> bool:
        """ImageFeatures just once, as a head or a shoulder at the edge, which no description could find."""
        left, top, right, bottom = self.box
        squat = bottom - top < 1.5 * (right - left)
        return self.first_seen == self.last_seen and squat and bool(self.still and _cut(self.box, self.still.size))

    def cost(self, box: Box, colours: np.ndarray, seconds: float, size: tuple[int, int]) -> float:
        unseen, heights = seconds - self.last_seen, (box[3] - box[1], self.box[3] - self.box[1])
        expected = _middle(self.box) + np.multiply(self.velocity, min(unseen, 2))
        # Whoever comes in where someone has just walked out is someone else.
        leaving = not ((expected > 0) & (expected < size)).all()
        if unseen > _BLINK and leaving:
            return _IMPOSSIBLE
        away, reach = np.linalg.norm(_middle(box) - expected) / max(heights), min(_JITTER + _SPEED * unseen, _FURTHEST)
        unlike = np.sqrt(max(0, 1 - colours @ self.colours))
        # At the frame's edge only a part is seen, whose colours are not the whole's.
        partly = (_cut(box, size) or _cut(self.box, size)) and max(covered(box, self.box), covered(self.box, box)) > 0.5
        allowed = _UNLIKE_LATER if unseen > _BLINK else 1 if partly else _UNLIKE_LATER if leaving else _UNLIKE
        if away > reach or unlike > allowed:
            return _IMPOSSIBLE
        return float(0.6 * away / reach + 2 * unlike + 0.5 * np.log(max(heights) / min(heights)) + 0.03 * unseen)

    def move(self, found: Found, colours: np.ndarray, seconds: float) -> None:
        if unseen := seconds - self.last_seen:
            step = (_middle(found.box) - _middle(self.box)) / unseen
            across, down = step if self.last_seen == self.first_seen else (step + self.velocity) / 2
            self.velocity = (float(across), float(down))
        blend = np.array(self.colours) + colours
        self.colours = (blend / np.linalg.norm(blend)).tolist()
        self.box, self.last_seen, self.confidence = found.box, seconds, max(self.confidence, found.confidence)


class Tracker(_State):
    seconds: float = -1
    tracks: list[Track] = []

    def see(self, picture: Image.Image, original_size: tuple[int, int], found: Sequence[Found], seconds: float) -> None:
        # Here, since a server that only takes videos in should not wait for it or hold it.
        from scipy.optimize import linear_sum_assignment

        colours = [_colours(picture, person.box) for person in found]
        costs = np.array(
            [
                [t.cost(p.box, c, seconds, picture.size) for t in self.tracks]
                for p, c in zip(found, colours, strict=True)
            ]
        )
        costs = costs.reshape(len(found), len(self.tracks))
        known = {
            p: self.tracks[t] for p, t in zip(*linear_sum_assignment(costs), strict=True) if costs[p, t] < _IMPOSSIBLE
        }
        present = []
        for number, person in enumerate(found):
            if not (track := known.get(number)):
                start = {"first_seen": seconds, "last_seen": seconds, "box": person.box}
                self.tracks.append(track := Track(name=new_name(), colours=colours[number].tolist(), **start))
            track.move(person, colours[number], seconds)
            present.append(track)
        still, boxes = None, {track.name: track.box for track in present}
        for track, person in zip(present, found, strict=True):
            merit = _merit(person, found, picture.size)
            if len(track.crops) < BEST_CROPS or merit > track.crops[-1][0]:
                if not track.crops or merit > track.crops[0][0]:
                    track.still = still = still or Still(
                        name=new_name(),
                        content=renditions.scene(picture),
                        size=picture.size,
                        original_size=original_size,
                        seconds=seconds,
                        boxes=boxes,
                    )
                crops = [*track.crops, (merit, renditions.crop(picture, person.box))]
                track.crops = sorted(crops, key=lambda crop: -crop[0])[:BEST_CROPS]
        self.seconds = seconds

    def stand_still(self, seconds: float) -> None:
        """Nothing has moved, so whoever was there still is."""
        for track in self.tracks:
            if track.last_seen == self.seconds:
                track.last_seen, track.velocity = seconds, (0, 0)
        self.seconds = seconds

    def leave(self, everyone: bool = False) -> list[Track]:
        """Take out those who have gone, and give the ones that were surely people."""
        gone = [track for track in self.tracks if everyone or self.seconds - track.last_seen > PATIENCE_SECONDS]
        self.tracks = [track for track in self.tracks if all(track is not other for other in gone)]
        return [track for track in gone if track.confidence >= SURE and not track.glimpsed]


def _middle(box: Box) -> np.ndarray:
    return np.add(box[:2], box[2:]) / 2


def _cut(box: Box, size: tuple[int, int]) -> int:
    """How many of the frame's edges it touches."""
    return sum(gap < max(size) / 100 for gap in (box[0], box[1], size[0] - box[2], size[1] - box[3]))


def _colours(picture: Image.Image, box: Box) -> np.ndarray:
    """Roots of colour shares in bands from head to foot, so that a dot product is Bhattacharyya's coefficient."""
    left, top, right, bottom = box
    inset = (right - left) / 5
    small = picture.resize((12, 12 * _BANDS), Image.Resampling.BILINEAR, (left + inset, top, right - inset, bottom))
    # Each pixel is shared between its nearest levels, so that a slight change of light moves little.
    levels = np.sqrt(np.asarray(small).reshape(_BANDS, -1, 3, 1) / 255) * (_LEVELS + 1) - np.arange(_LEVELS + 2)
    red, green, blue = np.moveaxis((1 - np.abs(levels)).clip(min=0), 2, 0)
    counts = np.einsum("bpr,bpg,bpl->brgl", red, green, blue).ravel()
    return np.sqrt(counts / counts.sum())


def _merit(person: Found, everyone: Sequence[Found], size: tuple[int, int]) -> float:
    """Large, upright, whole and with nobody in front."""
    left, top, right, bottom = person.box
    hidden = max((covered(person.box, other.box) for other in everyone if other is not person), default=0)
    upright = min((bottom - top) / (right - left) / 2.2, 1)
    return (bottom - top) ** 0.5 * person.confidence**4 * upright * (1 - 0.9 * hidden) * 0.6 ** _cut(person.box, size)
