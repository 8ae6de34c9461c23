"""The SQL record. A change here needs a migration, and `REVISION` set to it."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

REVISION = "0005"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now(UTC)


class Moment(sa.TypeDecorator[datetime]):
    """Microseconds since 1970, which every database orders alike and none shifts by a time zone."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else EPOCH + timedelta(microseconds=value)


# SQLite numbers rows by itself only in a column of exactly the type INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
metadata = sa.MetaData()


def _item_key() -> sa.Column[int]:
    return sa.Column("item_id", Id, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True)


# One row. Every writer updates it first, so writes happen one at a time and ids are in commit order.
state = sa.Table(
    "state",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("last_item", sa.BigInteger, nullable=False),
    sa.Column("last_deletion", sa.BigInteger, nullable=False),
    sa.Column("model", sa.Text),
    sa.Column("fingerprint", sa.Text),
    sa.Column("next_fingerprint", sa.Text),
    sa.Column("model_setting", sa.Text),
    sa.Column("last_correction", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("last_recording", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("last_watch", sa.BigInteger, nullable=False, server_default="0"),
    # Numbers both the hits and the watches' problems, which addresses are told of in that order.
    sa.Column("last_event", sa.BigInteger, nullable=False, server_default="0"),
)
# Items and recordings hold a camera's `name`, which is its first spelling.
cameras = sa.Table(
    "cameras",
    metadata,
    sa.Column("folded", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    # One that nobody has set up goes with its last recording.
    sa.Column("set_up", sa.Boolean, nullable=False),
    sa.Column("timezone", sa.Text),
    sa.Column("rotate", sa.Integer, nullable=False),
    # What Passerby 0.3 and earlier hashed into the keys of the files that are now this camera's.
    sa.Column("former_names", sa.JSON, nullable=False),
    # Its live source, if it has one. The URL is as it may be shown, with no password.
    sa.Column("url", sa.Text),
    sa.Column("folder", sa.Text),
    # The worker that reads it, and what that worker last reported.
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", Moment),
    sa.Column("last_frame_at", Moment),
    sa.Column("behind_seconds", sa.Double),
    sa.Column("passed_over", sa.Integer),
)


def _camera_key() -> sa.Column[str]:
    return sa.Column("camera", sa.Text, sa.ForeignKey("cameras.folded", ondelete="CASCADE"), primary_key=True)


# The URLs that hold a password. They stand apart so that no listing or backup takes them along.
camera_secrets = sa.Table("camera_secrets", metadata, _camera_key(), sa.Column("url", sa.Text, nullable=False))
# The times during which a live camera was not looked at. One without an end is going on.
outages = sa.Table(
    "outages",
    metadata,
    _camera_key(),
    sa.Column("since", Moment, primary_key=True, index=True),
    sa.Column("until", Moment, index=True),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
)
# How each file of a watched folder was when it was last read. `path` is a hash, so that a row may outlive an erasure.
folder_files = sa.Table(
    "folder_files",
    metadata,
    _camera_key(),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("seen", sa.JSON, nullable=False),
)
# The workers that share the live cameras.
camera_workers = sa.Table(
    "camera_workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("alive_until", Moment, nullable=False),
)
# One added file with its outcome, or a stretch of a stream.
recordings = sa.Table(
    "recordings",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("upload", sa.Text, nullable=False),
    # Of the file as it was sent. Passerby 0.3 and earlier kept none for scenes and videos.
    sa.Column("digest", sa.Text),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("camera", sa.Text, index=True),
    sa.Column("captured_at", Moment),
    sa.Column("added_at", Moment, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("seconds_read", sa.Double),
    # Whether some of its people have been erased, whom taking the file in anew would bring back.
    sa.Column("partly_erased", sa.Boolean),
    # The caller's own. Its items hold a copy, as they do of its file name.
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    sa.Index("ix_recordings_kind", "kind", "id"),
    sa.Index("ix_recordings_status", "status", "id"),
)
# A hash of each key and value in a recording's metadata, by which filters find it.
metadata_pairs = sa.Table(
    "metadata_pairs",
    metadata,
    sa.Column("pair", sa.BigInteger, primary_key=True),
    sa.Column("recording", Id, sa.ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)
# Hashes of a file's bytes, camera and time, as sent and as corrected since. One with no recording was erased.
uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("recording", Id, sa.ForeignKey("recordings.id", ondelete="SET NULL"), index=True),
)
items = sa.Table(
    "items",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    # The key that its file was first sent under.
    sa.Column("upload", sa.Text, nullable=False, index=True),
    sa.Column("digest", sa.Text, nullable=False, index=True),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("camera", sa.Text, index=True),
    sa.Column("captured_at", Moment),
    sa.Column("added_at", Moment, nullable=False, index=True),
    sa.Column("captions", sa.JSON(none_as_null=True)),
    sa.Column("person", sa.Text),
    sa.Column("recording", sa.BigInteger, index=True),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    # The rest is for someone found in a scene or a video.
    sa.Column("last_seen_at", Moment, index=True),
    sa.Column("track", sa.Text, index=True),
    sa.Column("scene", sa.Text, index=True),
    sa.Column("source", sa.JSON(none_as_null=True)),
    sa.Column("clip", sa.Text, index=True),
    # The bytes that its files and vectors take. It is null until an item from Passerby 0.3 or earlier is measured.
    sa.Column("size", sa.BigInteger),
    sa.Index("ix_items_size", "camera", "size"),
    # With the camera, so that a search can count a camera's undated items without reading them.
    sa.Index("ix_items_captured_at", "captured_at", "camera"),
)
# A video's next best crops of an item, which its vector also covers.
crops = sa.Table("crops", metadata, _item_key(), sa.Column("digest", sa.Text, primary_key=True, index=True))
# Everyone in each stored scene. A row that is `erased` waits for a sweep to paint its box out.
appearances = sa.Table(
    "appearances",
    metadata,
    sa.Column("scene", sa.Text, primary_key=True),
    sa.Column("track", sa.Text, primary_key=True, index=True),
    sa.Column("box", sa.JSON, nullable=False),
    sa.Column("erased", sa.Boolean, nullable=False, index=True),
)
# Videos that have been read only in part.
footage = sa.Table(
    "footage",
    metadata,
    sa.Column("upload", sa.Text, primary_key=True),
    sa.Column("job", sa.Text),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("checkpoint", sa.Text),
    # Which of the people in view have been stored. It holds no frame, so it stays when the checkpoint is dropped.
    sa.Column("stored", sa.Text),
)
# Every item has a vector for the active model. They are little-endian float16.
vectors = sa.Table(
    "vectors",
    metadata,
    _item_key(),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)
# What a model's re-ranker needs of an item, as int8. It stands apart so that reading vectors stays quick.
regions = sa.Table(
    "regions",
    metadata,
    _item_key(),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("regions", sa.LargeBinary, nullable=False),
)
feedback = sa.Table(
    "feedback",
    metadata,
    _item_key(),
    sa.Column("description_digest", sa.Text, primary_key=True),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("relevant", sa.Boolean, nullable=False),
)
# A large gallery's compressed index. These two may be emptied at any time, and are then made again.
codebooks = sa.Table(
    "codebooks",
    metadata,
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("good_until", sa.BigInteger, nullable=False),
    sa.Column("codebook", sa.LargeBinary, nullable=False),
)
code_blocks = sa.Table(
    "code_blocks",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("codebook", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("codes", sa.LargeBinary, nullable=False),
)
# Each model's collection in Milvus, and how far changes have been sent to it.
remote_indexes = sa.Table(
    "remote_indexes",
    metadata,
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("last_item", sa.BigInteger, nullable=False),
    sa.Column("last_deletion", sa.BigInteger, nullable=False),
    sa.Column("last_correction", sa.BigInteger, nullable=False, server_default="0"),
)
# Tells other processes what to take out of their indexes.
deletions = sa.Table(
    "deletions",
    metadata,
    sa.Column("number", Id, primary_key=True, autoincrement=False),
    sa.Column("item_id", sa.BigInteger, nullable=False),
)
# And whose camera or times to read again. Only an item's latest correction is kept.
corrections = sa.Table(
    "corrections", metadata, _item_key(), sa.Column("number", sa.BigInteger, nullable=False, index=True)
)
# Stored files that may have no item: noted before a write and on a deletion, so that a kill strands none.
loose_files = sa.Table(
    "loose_files",
    metadata,
    sa.Column("digest", sa.Text, nullable=False, index=True),
    # The rest is for a file that is being written: by whom, how long to leave it alone, and whether a sweep took it.
    sa.Column("writer", sa.Text),
    sa.Column("until", Moment),
    sa.Column("swept", sa.Boolean),
)
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("added_at", Moment, nullable=False),
    # The retraining that made it. Cancelling that removes it.
    sa.Column("job", sa.Text),
)
# Whether retraining learns from a person or picture, validates on it or holds it out. The key is a hash.
uses = sa.Table(
    "uses",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("use", sa.Text, nullable=False),
)
keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, index=True, unique=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("revoked_at", Moment),
    # The names of the cameras that it may see. Null is all of them.
    sa.Column("cameras", sa.JSON(none_as_null=True)),
    sa.Column("expires_at", Moment),
)
# Browsers that are signed in. One with no key was signed in with the admin key.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("key_id", sa.Text, sa.ForeignKey("keys.id", ondelete="CASCADE")),
    sa.Column("expires_at", Moment, nullable=False),
)
# Standing searches. They hold no vector, so they suit any model.
watches = sa.Table(
    "watches",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("owner", sa.Text, nullable=False, index=True),
    sa.Column("key_id", sa.Text),
    sa.Column("owner_cameras", sa.JSON(none_as_null=True)),
    # These four are emptied when a marked picture is erased.
    sa.Column("reason", sa.Text),
    sa.Column("description", sa.Text),
    sa.Column("exclude", sa.JSON(none_as_null=True)),
    sa.Column("understood", sa.JSON(none_as_null=True)),
    sa.Column("cameras", sa.JSON(none_as_null=True)),
    sa.Column("min_match", sa.Double, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
    # The gallery's last item when it was made, and how far it has looked since.
    sa.Column("after_item", sa.BigInteger, nullable=False),
    sa.Column("last_item", sa.BigInteger, nullable=False),
    sa.Column("last_correction", sa.BigInteger, nullable=False),
    # It has ended, and has looked at everything that came before its end.
    sa.Column("finished", sa.Boolean, nullable=False, index=True),
    sa.Column("problem", sa.Text),
    sa.Column("problem_event", sa.BigInteger),
)
watch_marks = sa.Table(
    "watch_marks",
    metadata,
    _item_key(),
    sa.Column("watch_id", Id, sa.ForeignKey("watches.id", ondelete="CASCADE"), primary_key=True, index=True),
)
hits = sa.Table(
    "hits",
    metadata,
    _item_key(),
    sa.Column("watch_id", Id, sa.ForeignKey("watches.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False, index=True, unique=True),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("match", sa.Double, nullable=False),
    sa.Column("found_at", Moment, nullable=False),
    sa.Index("ix_hits_watch_id", "watch_id", "number"),
)
# Where hits are announced, and how far each address has been told.
addresses = sa.Table(
    "addresses",
    metadata,
    sa.Column("folded", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("service", sa.Text, nullable=False),
    sa.Column("cameras", sa.JSON(none_as_null=True)),
    sa.Column("last_event", sa.BigInteger, nullable=False),
    sa.Column("next_try_at", Moment, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("last_sent_at", Moment),
)
# A URL holds a password or a token, so it stands apart from what is listed and backed up.
address_urls = sa.Table(
    "address_urls",
    metadata,
    sa.Column("folded", sa.Text, sa.ForeignKey("addresses.folded", ondelete="CASCADE"), primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
)
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("actor", sa.Text, nullable=False, index=True),
    sa.Column("action", sa.Text, nullable=False, index=True),
    sa.Column("detail", sa.JSON, nullable=False),
)
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.Column("stage", sa.Text),
    sa.Column("progress", sa.Float, nullable=False),
    sa.Column("curves", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON(none_as_null=True)),
    sa.Column("error", sa.Text),
    sa.Column("code", sa.Text),
    sa.Column("claim", sa.Text),
    sa.Column("lease_until", Moment),
    sa.Column("crashes", sa.Integer, nullable=False),
    # Names the job's work folder. It goes up when a picture that the job was learning from is erased.
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("recording", sa.BigInteger, index=True),
)
job_items = sa.Table(
    "job_items",
    metadata,
    _item_key(),
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
)
