"""Works out which words a model has learnt."""

from collections import Counter
from collections.abc import Sequence

from models.config import Vocabulary
from models.text import words
from training.recipe import VocabularySettings


def learn_vocabulary(captions: Sequence[str], settings: VocabularySettings, earlier: Vocabulary | None) -> Vocabulary:
    counts = Counter(word for caption in captions for word in words(caption))
    familiar = {word for word, count in counts.items() if count >= settings.familiar_count}
    familiar -= set(settings.never_familiar)
    # The larger count, not the sum: retraining mostly sees the same captions again.
    seen = max(len(captions), earlier.captions_seen if earlier else 0)
    return Vocabulary(
        words=" ".join(sorted(familiar.union(earlier.words.split() if earlier else ()))),
        captions_seen=seen,
        # A text path that learnt from few captions needs the pretrained tower for familiar words too.
        general_weight=round(settings.general_weight * max(0, 1 - seen / settings.enough_captions), 2),
        # These depend on the general part, which a model that is continued keeps.
        unfamiliar_weight=(earlier or settings).unfamiliar_weight,
        enough_words=(earlier or settings).enough_words,
    )
