"""Keeps a compressed index in the database, in blocks of ids, so that a start need not encode anything.

It is a cache, and lives there and not in a file so that an erasure reaches it in the same transaction.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import sqlalchemy as sa
from safetensors.numpy import load, save

from index.store.database import Row
from index.store.items import count_in
from index.store.schema import code_blocks, codebooks, corrections, items, models
from index.vectors.base import Entries
from index.vectors.codebook import SAMPLES, Codebook
from index.vectors.feed import ROWS_AT_ONCE, Feed
from models.runtime.priority import right_of_way

# Block `n` has the ids above `n * BLOCK`, up to `(n + 1) * BLOCK`. It is saved once all of them have been given out.
BLOCK = ROWS_AT_ONCE


@dataclass(frozen=True)
class Codes:
    feed: Feed
    name: str
    codebook: Codebook
    # It is trained again when the gallery has taken in as many items as it had at the time.
    good_until: int

    @classmethod
    def open(cls, feed: Feed, held: Self | None = None) -> Self | None:
        """`held` is not read again if it is still the one in use."""
        if held and feed.database.rows(sa.select(codebooks.c.name).filter_by(name=held.name)):
            return held
        for row in feed.database.rows(sa.select(codebooks).filter_by(fingerprint=feed.fingerprint)):
            return cls(feed, row.name, Codebook.from_bytes(row.codebook), row.good_until)
        return None

    @classmethod
    def train(cls, feed: Feed, state: Row) -> Self:
        """The new codebook takes the old one's place only when its blocks are saved, so a start always finds some."""
        count = count_in(state)
        codes = cls(feed, secrets.token_hex(8), Codebook.train(feed.sample(SAMPLES, count)), state.last_item + count)
        earlier = cls.open(feed)
        if earlier:
            codes.save_blocks(state)
        row = {"name": codes.name, "codebook": codes.codebook.to_bytes(), "good_until": codes.good_until}
        with feed.database.write() as (connection, _):
            held = connection.scalar(sa.select(codebooks.c.name).filter_by(fingerprint=feed.fingerprint))
            # Otherwise another process was quicker, or the model has been removed.
            known = connection.scalar(sa.select(models.c.name).filter_by(fingerprint=feed.fingerprint).limit(1))
            if known and held == (earlier and earlier.name):
                connection.execute(codebooks.delete().filter_by(fingerprint=feed.fingerprint))
                connection.execute(codebooks.insert().values(fingerprint=feed.fingerprint), row)
                held = codes.name
            theirs = code_blocks.c.fingerprint == feed.fingerprint
            connection.execute(code_blocks.delete().where(theirs, code_blocks.c.codebook != held))
        return cls.open(feed) or codes

    def blocks(self, last_item: int) -> Iterator[Entries]:
        """The codes of the items up to `last_item`."""
        for number in range(-(-last_item // BLOCK)):
            saved = sa.select(code_blocks.c.codes).filter_by(codebook=self.name, number=number)
            if (number + 1) * BLOCK <= last_item and (rows := self.feed.database.rows(saved)):
                yield from filter(lambda entries: len(entries.ids), [_unpack(rows[0][0])])
            else:
                yield from self._encode(number, min(last_item, (number + 1) * BLOCK))

    def save_blocks(self, state: Row) -> None:
        """Every item up to the state's last must have its vector."""
        database = self.feed.database
        saved = {row[0] for row in database.rows(sa.select(code_blocks.c.number).filter_by(codebook=self.name))}
        for number in sorted(set(range(state.last_item // BLOCK)) - saved):
            right_of_way.give()
            for entries in self._encode(number, (number + 1) * BLOCK):
                key = {"codebook": self.name, "number": number}
                with database.write() as (connection, current):
                    changed = corrections.c.number > state.last_correction
                    here = corrections.c.item_id.between(*entries.ids[[0, -1]].tolist())
                    if connection.scalar(sa.select(corrections.c.item_id).where(changed, here).limit(1)):
                        # Its cameras or times may be out of date. The next call saves it.
                        continue
                    if current.last_deletion != state.last_deletion:
                        left = sa.select(items.c.id).where(items.c.id.between(*entries.ids[[0, -1]].tolist()))
                        entries = entries.only(np.isin(entries.ids, connection.scalars(left).all()))
                    connection.execute(code_blocks.delete().filter_by(**key))
                    connection.execute(
                        code_blocks.insert(), key | {"fingerprint": self.feed.fingerprint, "codes": _pack(entries)}
                    )

    def _encode(self, number: int, last: int) -> Iterator[Entries]:
        for entries in self.feed.added(number * BLOCK, last):
            yield replace(entries, values=self.codebook.encode(entries.values))


def _holding(ids: Sequence[int]) -> sa.ColumnElement[bool]:
    return code_blocks.c.number.in_({(item_id - 1) // BLOCK for item_id in ids})


def drop_blocks(connection: sa.Connection, ids: Sequence[int]) -> None:
    """Have the blocks of these items made again."""
    connection.execute(code_blocks.delete().where(_holding(ids)))


def erase_codes(connection: sa.Connection, ids: Sequence[int]) -> None:
    touched = _holding(ids)
    for key in connection.execute(sa.select(code_blocks.c.codebook, code_blocks.c.number).where(touched)).all():
        entries = _unpack(connection.execute(sa.select(code_blocks.c.codes).filter_by(**key._asdict())).scalar_one())
        left = _pack(entries.only(~np.isin(entries.ids, ids)))
        connection.execute(code_blocks.update().filter_by(**key._asdict()).values(codes=left))


def _pack(entries: Entries) -> bytes:
    return save(vars(entries) | {"names": np.frombuffer(json.dumps(entries.names).encode(), np.uint8)})


def _unpack(content: bytes) -> Entries:
    parts = load(content)
    return Entries(names=json.loads(parts.pop("names").tobytes()), **parts)
