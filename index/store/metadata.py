"""Records the caller's own JSON for a file. It goes with the file's last item."""

import sqlalchemy as sa

from index.store import audit, corrections, recordings
from index.store import schema as tables
from index.store.database import Row
from index.store.pairs import Metadata, pairs_of
from index.store.schema import items, metadata_pairs

OTHER_METADATA = "It is in the gallery with other metadata, which it keeps. PUT /recordings/{}/metadata replaces that."


def index_pairs(connection: sa.Connection, recording: Row) -> Row:
    """It must follow the making of a recording with metadata."""
    if pairs := pairs_of(recording.metadata):
        connection.execute(metadata_pairs.insert(), [{"pair": pair, "recording": recording.id} for pair in pairs])
    return recording


def replace(connection: sa.Connection, recording_id: int, metadata: Metadata | None, actor: str) -> Row:
    connection.execute(metadata_pairs.delete().filter_by(recording=recording_id))
    recordings.get(connection, recording_id)
    recording = index_pairs(connection, recordings.update(connection, recording_id, metadata=metadata or None))
    connection.execute(items.update().filter_by(recording=recording_id).values(metadata=metadata or None))
    corrections.record(connection, ids := recordings.item_ids(connection, recording_id))
    # The audit record is never erased, so it does not get the values.
    audit.record(connection, actor, "correct", ids=ids, changed=["metadata"])
    return recording


def differs(recording: Row, sent: Metadata | None) -> bool:
    return bool(sent) and pairs_of(sent) != pairs_of(recording.metadata)


def offer(connection: sa.Connection, recording_id: int, sent: Metadata | None, actor: str) -> str | None:
    """For a file that comes again. It takes the metadata if it has none, and otherwise this says why not."""
    recording = connection.execute(sa.select(tables.recordings).filter_by(id=recording_id)).first()
    if not recording or not differs(recording, sent):
        return None
    if recording.metadata:
        return OTHER_METADATA.format(recording_id)
    replace(connection, recording_id, sent, actor)
    return None
