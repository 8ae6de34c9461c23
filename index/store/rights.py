"""Which files a caller may act on as a whole. A correction can move one, or some of its people, elsewhere."""

from collections.abc import Iterable

import sqlalchemy as sa

from index.caller import Caller
from index.store.database import chunks
from index.store.schema import items, recordings


def out_of_reach(connection: sa.Connection, caller: Caller | None, recording_ids: Iterable[int | None]) -> set[int]:
    """Those that now belong, whole or in part, to a camera that the caller may not see. None is the service itself."""
    if caller is None or caller.cameras is None:
        return set()
    hidden = set()
    for some in chunks([one for one in recording_ids if one is not None]):
        placed = sa.union(
            sa.select(recordings.c.id, recordings.c.camera).where(recordings.c.id.in_(some)),
            sa.select(items.c.recording, items.c.camera).where(items.c.recording.in_(some)),
        )
        hidden |= {recording_id for recording_id, camera in connection.execute(placed) if not caller.sees(camera)}
    return hidden
