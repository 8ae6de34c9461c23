"""Makes another model's vectors from the stored pictures. Any number of processes may do so at once."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from index.parts import Parts
from index.store.database import Row
from index.store.embeddings import Embedding, embed, record
from index.store.items import get_items
from index.store.schema import crops, items, vectors
from models.encoder import Encoder
from models.pictures import PictureError, decode
from models.support.errors import PasserbyError

BATCH = 32


def lacking_vectors(fingerprint: str) -> sa.Select:
    """A batch of the items that this model has not embedded."""
    held = sa.exists().where(vectors.c.item_id == items.c.id, vectors.c.fingerprint == fingerprint)
    return sa.select(items.c.id, items.c.digest).where(~held).limit(BATCH)


def lend_a_hand(parts: Parts, needed: Callable[[], bool]) -> None:
    """Share the work of the activation under way, which goes up through the ids.

    Going down from places chosen at random, helpers seldom meet it or each other, and so need no claims.
    """
    begun, encoder, done_up_to = parts.database.state(), None, 0
    while (fingerprint := begun.next_fingerprint) and done_up_to < begun.last_item and needed():
        place = random.randint(done_up_to + 1, begun.last_item)
        below = lacking_vectors(fingerprint).where(items.c.id.between(done_up_to + 1, place))
        if len(batch := parts.database.rows(below.order_by(items.c.id.desc()))) < BATCH:
            # The activation is about to reach these.
            done_up_to = place
            continue
        # Not one that the gallery keeps, so that an idle worker holds no model.
        encoder = encoder or parts.live.load(fingerprint)
        made = embed_stored(parts, encoder, batch)
        with parts.database.write() as (connection, current):
            if current.next_fingerprint != fingerprint:
                return
            record_new(connection, fingerprint, made)


def embed_stored(parts: Parts, encoder: Encoder, batch: Sequence[Row]) -> dict[int, Embedding]:
    digests = {item.id: [item.digest] for item in batch}
    for crop in parts.database.rows(sa.select(crops).where(crops.c.item_id.in_(digests))):
        digests[crop.item_id].append(crop.digest)

    def prepare(item_id: int) -> list[NDArray[np.uint8]]:
        try:
            return [encoder.prepare(decode(parts.storage.picture(name).read_bytes())) for name in digests[item_id]]
        except (OSError, PictureError) as error:
            if not get_items(parts.database, [item_id]):
                return []
            raise PasserbyError(
                f"The stored file of picture {item_id} cannot be read. Restore it or delete the picture; "
                "`passerby check` lists all such."
            ) from error

    prepared = {i: pixels for i, pixels in zip(digests, parts.decoders.map(prepare, digests), strict=True) if pixels}
    return dict(zip(prepared, embed(encoder, list(prepared.values())), strict=True))


def record_new(connection: sa.Connection, fingerprint: str, made: dict[int, Embedding]) -> None:
    """Leaves out the items that were deleted, or embedded by another process, meanwhile."""
    held = sa.select(vectors.c.item_id).where(vectors.c.fingerprint == fingerprint, vectors.c.item_id.in_(made))
    wanted = connection.scalars(sa.select(items.c.id).where(items.c.id.in_(made), items.c.id.not_in(held))).all()
    record(connection, fingerprint, {item_id: made[item_id] for item_id in wanted})
