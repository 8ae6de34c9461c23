"""Turns descriptions into words and tokens, the same way in training and in search."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from models.config import NetworkSettings, PublishedSettings, base_models
from models.hub import base_folder
from models.support.errors import PasserbyError

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
PADDING = 0


def normalise(text: str) -> str:
    """Lower case with single spaces, without the invisible characters that pasting brings along."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    kept = (c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    return " ".join("".join(kept).split())


def words(text: str) -> list[str]:
    return _WORD.findall(normalise(text))


def tokenizer_file(network: NetworkSettings) -> Path:
    *_, reader = [network.source] if isinstance(network, PublishedSettings) else base_models(network).values()
    if not (path := base_folder(reader, ("tokenizer.json",)) / "tokenizer.json").is_file():
        raise PasserbyError(f"The base model {reader} has no tokenizer.json.")
    return path


@dataclass(frozen=True)
class Reading:
    """A text as a model reads it."""

    text: str
    ids: list[int]
    spans: list[tuple[int, int]]  # of each token in `text`
    truncated: bool
    has_words: bool
    unfamiliar: float  # the share of its words that training did not teach
    familiar: int  # how many it did

    def words(self) -> list[tuple[str, list[int]]]:
        """Each word that was read, with the places of its tokens."""
        found = (
            (word[0], [at for at, (start, end) in enumerate(self.spans) if start < word.end() and end > word.start()])
            for word in _WORD.finditer(self.text)
        )
        return [(word, tokens) for word, tokens in found if tokens]


class TextReader:
    def __init__(self, tokenizer: Path, max_tokens: int, familiar: frozenset[str] | None = None) -> None:
        self.max_tokens, self._familiar = max_tokens, familiar
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        # A description that spells out "<eos>" or "[SEP]" means those letters.
        self._tokenizer.encode_special_tokens = True
        self._unknown = self._tokenizer.token_to_id("<unk>")

    def read(self, text: str) -> Reading:
        text = normalise(text)
        tokens, found = self._tokenizer.encode(text), _WORD.findall(text)
        if self._familiar is None:
            unfamiliar = self._unspellable(text, tokens) if self._unknown in tokens.ids else 0
        else:
            unfamiliar = sum(word not in self._familiar for word in found)
        share, truncated = unfamiliar / max(len(found), 1), bool(tokens.overflowing)
        return Reading(text, tokens.ids, tokens.offsets, truncated, bool(found), share, len(found) - unfamiliar)

    def _unspellable(self, text: str, tokens: Encoding) -> int:
        """How many words are in letters that the tokenizer lacks, as an English one may lack Cyrillic."""
        lacking = [span for token, span in zip(tokens.ids, tokens.offsets, strict=True) if token == self._unknown]
        return sum(any(start < w.end() and end > w.start() for start, end in lacking) for w in _WORD.finditer(text))

    @property
    def vocabulary_size(self) -> int:
        return int(self._tokenizer.get_vocab_size(with_added_tokens=False))

    def spelling(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(normalise(text)).ids)


def pad(rows: Sequence[Sequence[int]], length: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Token ids `[n, length]`, and the mask of those that are not padding."""
    mask = np.arange(length) < np.array([len(row) for row in rows])[:, None]
    ids = np.full(mask.shape, PADDING, dtype=np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask
