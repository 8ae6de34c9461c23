"""Turns descriptions into words and tokens, the same way in training and in search."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from models.config import NetworkSettings, base_models
from models.errors import PasserbyError
from models.hub import base_folder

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
    *_, reader = base_models(network).values()
    if not (path := base_folder(reader, ("tokenizer.json",)) / "tokenizer.json").is_file():
        raise PasserbyError(f"The base model {reader} has no tokenizer.json.")
    return path


class TextReader:
    def __init__(self, tokenizer: Path, max_tokens: int) -> None:
        self.max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        # A description that spells out "<eos>" or "[SEP]" means those letters.
        self._tokenizer.encode_special_tokens = True

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(normalise(text)).ids)

    def truncates(self, text: str) -> bool:
        return bool(self._tokenizer.encode(normalise(text)).overflowing)


def pad(rows: Sequence[Sequence[int]], length: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Token ids `[n, length]`, and the mask of those that are not padding."""
    mask = np.arange(length) < np.array([len(row) for row in rows])[:, None]
    ids = np.full(mask.shape, PADDING, dtype=np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask
