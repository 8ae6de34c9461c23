"""Tells the vector indexes of every process that an item's vector, camera or times have changed."""

from collections.abc import Sequence

import sqlalchemy as sa

from index.store.database import chunks
from index.store.schema import corrections, state
from index.vectors.codes import drop_blocks


def record(connection: sa.Connection, ids: Sequence[int]) -> None:
    """Call it in the transaction that changes these items. All of them must exist."""
    for some in chunks(ids):
        numbering = state.update().values(last_correction=state.c.last_correction + 1)
        number = connection.scalar(numbering.returning(state.c.last_correction))
        connection.execute(corrections.delete().where(corrections.c.item_id.in_(some)))
        connection.execute(corrections.insert().values(number=number), [{"item_id": item_id} for item_id in some])
        drop_blocks(connection, some)
