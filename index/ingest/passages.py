"""What is kept of someone while they pass: the best crops, the frame of the best, their path and a clip."""

from collections.abc import Iterable

from index.ingest.clips import Clip
from index.ingest.saved import Saved
from models.detection.boxes import Box, Found, Size, covered, edges_touched, hull

BEST_CROPS = 3
# Someone who is never this tall, in pixels, cannot be described.
SHORTEST = 44
# A crop has to be this much better to replace another, since each is encoded at once.
_BETTER = 1.05
# Heights as multiples of the width: a person who stands, and a head and shoulders.
_STANDING, _SQUAT = 2.2, 1.5
# What a crop loses when it is wholly hidden, and what it keeps for each edge of the frame that cuts it.
_HIDDEN_LOSS, _KEPT_AT_EDGE = 0.9, 0.6
# A box around two people is the tallest of a track, and would otherwise be its best.
_KEPT_IF_UNFITTED = 0.75
_MOST_POINTS, _LEAST_STEP = 200, 0.1


class Still(Saved):
    """The frame that someone's best crop came from, with everyone in it by name."""

    content: bytes
    size: Size
    original_size: Size
    seconds: float
    boxes: dict[str, Box]

    def rename(self, name: str, new_name: str) -> None:
        if box := self.boxes.pop(name, None):
            self.boxes[new_name] = hull(box, self.boxes.get(new_name, box))


class Passage(Saved):
    name: str
    first_seen: float
    last_seen: float
    crops: list[tuple[float, bytes]] = []  # with their merit, best first
    still: str | None = None
    box: Box = (0, 0, 0, 0)  # in the still
    path: list[tuple[float, float, float]] = []  # seconds, and where the feet are as shares of the frame
    clip: Clip = Clip()
    describable: bool = False

    def reach(self, seconds: float, box: Box, size: Size) -> None:
        left, top, right, bottom = box
        self.last_seen, feet = seconds, ((left + right) / 2 / size[0], bottom / size[1])
        if self.path:
            step = max(abs(now - then) * side for now, then, side in zip(feet, self.path[-1][1:], size, strict=True))
            if step < _LEAST_STEP * (bottom - top):
                return
        self.path = [*(self.path[::2] if len(self.path) >= _MOST_POINTS else self.path), (seconds, *feet)]

    def absorb(self, later: "Passage") -> None:
        """Take over what was kept under another name before it was known to be the same person."""
        self.last_seen, self.path = later.last_seen, sorted([*self.path, *later.path])
        if later.crops and (not self.crops or later.crops[0][0] > self.crops[0][0]):
            self.still, self.box = later.still, later.box
        self.crops = sorted([*self.crops, *later.crops], key=lambda crop: -crop[0])[:BEST_CROPS]
        self.describable |= later.describable
        self.clip.absorb(later.clip)

    def place_of(self, merit: float) -> int | None:
        """Where a crop of this merit would come among the best."""
        place = sum(kept * _BETTER >= merit for kept, _ in self.crops)
        return place if place < BEST_CROPS else None


def is_describable(box: Box, size: Size) -> bool:
    """Not too small, nor just a head or a shoulder at the edge of the frame. `size` is that of the original."""
    left, top, right, bottom = box
    glimpse = bottom - top < min(_SQUAT * (right - left), size[1] / 3) and edges_touched(box, size)
    return bottom - top >= SHORTEST and not glimpse


def merit(person: Found, others: Iterable[Box], size: Size, fitted: bool) -> float:
    """Large, sure, upright, whole and with nobody in front. `fitted` says that the box agrees with their track."""
    left, top, right, bottom = person.box
    upright = min((bottom - top) / (right - left) / _STANDING, 1)
    clear = 1 - _HIDDEN_LOSS * max((covered(person.box, other) for other in others), default=0)
    whole = _KEPT_AT_EDGE ** (edges_touched(person.box, size) + person.cut)
    return (bottom - top) ** 0.5 * person.confidence**4 * upright * clear * whole * (1 if fitted else _KEPT_IF_UNFITTED)
