"""IMRAM's scores for a batch. Each pair costs a pass of its own, so only those that the loss can feel get one."""

import torch
from torch import Tensor

from models.networks.imram import Imram

# Below any score, so that no loss is moved by a pair that was left out.
UNSCORED = -100.0
PAIRS_AT_ONCE = 128


def pair_scores(imram: Imram, regions: Tensor, words: Tensor, matches: Tensor, rivals: int) -> Tensor:
    """`[n, m]`: the matches, and for each picture and text `rivals` non-matches, half of them drawn at random.

    The rest are those that look hardest. With those alone, the quickest way to lower the loss is to give every pair
    the same score, and training never leaves that state.
    """
    lengths = words.any(dim=-1).sum(dim=-1)
    with torch.no_grad():
        real = words[words.any(dim=-1)]
        best = (regions @ real.T).amax(dim=1)
        rough = torch.zeros_like(matches, dtype=best.dtype).index_add(1, torch.repeat_interleave(lengths), best)
        rough = (rough / lengths).masked_fill(matches, UNSCORED)
        chosen = matches.clone()
        for axis in (0, 1):
            hardest = rough.topk(min(rivals // 2, rough.shape[axis]), dim=axis).indices
            lots = torch.rand_like(rough, dtype=torch.float32).masked_fill(matches, -1).scatter(axis, hardest, 2)
            chosen.scatter_(axis, lots.topk(min(rivals, rough.shape[axis]), dim=axis).indices, True)
    pairs = chosen.nonzero()
    # Texts of like length go together, so that little of the work is padding.
    pairs = pairs[lengths[pairs[:, 1]].argsort(stable=True)]
    scores = [
        imram.score(regions.index_select(0, i), words[:, : lengths[j].max()].index_select(0, j))
        for i, j in (part.T for part in pairs.split(PAIRS_AT_ONCE))
    ]
    return torch.full_like(rough, UNSCORED, dtype=torch.float32).index_put(tuple(pairs.T), torch.cat(scores).float())
