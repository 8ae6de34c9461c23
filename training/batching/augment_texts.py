"""Random variants of a caption. Words are never swapped, because their order ties a colour to a garment."""

import random
import re

COMMON_TOKENS = 32_000
CLAUSE = re.compile(r"[.,;]|\b(?:and|with|while|wearing|wears|carrying|holding|has on|has|in)\b", re.IGNORECASE)


def excerpt(caption: str, rng: random.Random) -> str:
    """A run of the caption's clauses: as short as what people type."""
    edges = [(0, 0), *(match.span() for match in CLAUSE.finditer(caption)), (len(caption), len(caption))]
    first = rng.randrange(len(edges) - 1)
    last = min(first + rng.choice((1, 1, 2, 3, 4)), len(edges) - 1)
    part = caption[edges[first][1] : edges[last][0]].strip(" .,;")
    part = re.sub(r"^(?:an?|the) ", "", part, flags=re.IGNORECASE) if rng.random() < 0.5 else part
    return part if " " in part else caption


def swap_tokens(ids: list[int], rng: random.Random, vocabulary: int, least: int = 0) -> list[int]:
    """Captions use few words, so tokens from the common end of the vocabulary take the place of up to two."""
    swapped = list(ids)
    for _ in range(rng.randint(least, 2)):
        # The last token ends the text.
        swapped[rng.randrange(max(1, len(ids) - 1))] = rng.randrange(min(vocabulary, COMMON_TOKENS))
    return swapped


def drop_words(caption: str, rng: random.Random, share: float) -> str:
    return " ".join(word for word in caption.split() if rng.random() >= share) or caption
