"""The light detector's loss. Cells are given to people by task alignment (Feng and others, ICCV 2021). They learn their
score by the quality focal loss (Li and others, NeurIPS 2020), and their box by generalised IoU."""

import torch
from torch import Tensor
from torch.nn import functional

from models.detection.light_network import CELL, decoded
from training.detector.mosaics import Mosaics

# A person gets this many cells: those with the highest score and overlap, raised to these powers.
_CELLS, _SCORE_POWER, _OVERLAP_POWER = 9, 0.5, 4.0
# Only cells this near to their middle can be theirs, as a share of their size.
_CENTRAL = 0.3
_BOX_WEIGHT, _TINY = 2.0, 1e-9


def detection_loss(outputs: Tensor, mosaics: Mosaics) -> Tensor:
    logits, boxes, middles = decoded(outputs)
    each = zip(logits.detach(), boxes.detach(), mosaics.people, strict=True)
    wanted, true_boxes = map(torch.stack, zip(*(_assigned(*one, middles) for one in each), strict=True))
    ignored = torch.stack([_inside(middles, corners).any(dim=0) for corners in mosaics.ignored])
    theirs = wanted > 0
    focus = (logits.sigmoid() - wanted).square() * (theirs | ~ignored)
    scores = (functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none") * focus).sum()
    places = (wanted[theirs] * (1 - _overlaps(boxes[theirs], true_boxes[theirs])[1])).sum()
    return (scores + _BOX_WEIGHT * places) / wanted.sum().clamp(min=1)


def _assigned(logits: Tensor, boxes: Tensor, people: Tensor, middles: Tensor) -> tuple[Tensor, Tensor]:
    """For one mosaic: the score `[cells]` and the box `[cells, 4]` that each cell should give."""
    if not len(people):
        return torch.zeros_like(logits), boxes
    centres, sizes = (people[:, :2] + people[:, 2:]) / 2, people[:, 2:] - people[:, :2]
    reach = (_CENTRAL * sizes).clamp(min=0.75 * CELL)
    person, cell = _inside(middles, torch.cat([centres - reach, centres + reach], dim=1)).nonzero().T
    overlap = logits.new_zeros(len(people), len(logits))
    overlap[person, cell] = _overlaps(people[person], boxes[cell])[0]
    alignment = logits.sigmoid() ** _SCORE_POWER * overlap**_OVERLAP_POWER
    overlap *= alignment >= alignment.topk(_CELLS).values[:, -1:]
    # A cell that two people want goes to the one whom its box fits better.
    best, owner = overlap.max(dim=0)
    overlap *= overlap == best
    alignment *= overlap > 0
    wanted = alignment / alignment.amax(dim=1, keepdim=True).clamp(min=_TINY**2) * overlap.amax(dim=1, keepdim=True)
    return wanted.amax(dim=0), people[owner]


def _inside(points: Tensor, boxes: Tensor) -> Tensor:
    """`[boxes, points]`."""
    (x, y), (left, top, right, bottom) = points.T, boxes.T[..., None]
    return (x > left) & (x < right) & (y > top) & (y < bottom)


def _overlaps(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """Intersection over union of paired boxes `[n, 4]`, and its generalised form."""

    def area(starts: Tensor, ends: Tensor) -> Tensor:
        return (ends - starts).clamp(min=0).prod(dim=1)

    (start, end), (other_start, other_end) = one.chunk(2, dim=1), other.chunk(2, dim=1)
    shared = area(start.maximum(other_start), end.minimum(other_end))
    union = area(start, end) + area(other_start, other_end) - shared + _TINY
    hull = area(start.minimum(other_start), end.maximum(other_end)) + _TINY
    return shared / union, shared / union - 1 + union / hull
