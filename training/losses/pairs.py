"""IMRAM's scores for a batch. Each pair costs a pass of its own, so only some are scored."""

import torch
from torch import Tensor

from models.networks.imram import Imram

# Below any score, so that no loss is moved by a pair that was left out.
UNSCORED = -100.0
PAIRS_AT_ONCE = 128


def pair_scores(imram: Imram, regions: Tensor, words: Tensor, matches: Tensor, rivals: int, hard: int = 0) -> Tensor:
    """`[n, m]`: the matches, and for each picture and text `rivals` random non-matches and `hard` that look hardest.

    At first a hard one outscores the match, so the quickest way to lower the loss is to give all pairs one score.
    IMRAM with several steps never leaves that state.
    """
    lengths, chosen = words.any(dim=-1).sum(dim=-1), matches.clone()
    lots = torch.rand(matches.shape, device=matches.device)
    for merit, count in [(lots, rivals), *([(_rough_scores(regions, words, lengths), hard)] if hard else [])]:
        for axis in (0, 1):
            best = merit.masked_fill(matches, UNSCORED).topk(min(count, matches.shape[axis]), dim=axis)
            chosen.scatter_(axis, best.indices, True)
    pairs = chosen.nonzero()
    # Texts of like length go together, so that little of the work is padding.
    pairs = pairs[lengths[pairs[:, 1]].argsort(stable=True)]
    scores = [
        imram.score(regions.index_select(0, i), words[:, : lengths[j].max()].index_select(0, j))
        for i, j in (part.T for part in pairs.split(PAIRS_AT_ONCE))
    ]
    return torch.full_like(lots, UNSCORED).index_put(tuple(pairs.T), torch.cat(scores).float())


@torch.no_grad()
def _rough_scores(regions: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """The mean over a text's words of each one's best region."""
    best = (regions @ words[words.any(dim=-1)].T).amax(dim=1)
    return best.new_zeros(len(regions), len(words)).index_add(1, torch.repeat_interleave(lengths), best) / lengths
