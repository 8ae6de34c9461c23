"""Live cameras, watches, keys with limits, and the caller's own metadata."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _for_live_cameras()
    _for_watches()
    _for_keys()
    _for_metadata()


def _for_live_cameras() -> None:
    def camera() -> sa.Column[str]:
        return sa.Column("camera", sa.Text, sa.ForeignKey("cameras.folded", ondelete="CASCADE"), primary_key=True)

    for name in ("url", "folder", "worker"):
        op.add_column("cameras", sa.Column(name, sa.Text))
    for name in ("lease_until", "last_frame_at"):
        op.add_column("cameras", sa.Column(name, sa.BigInteger))
    op.add_column("cameras", sa.Column("behind_seconds", sa.Double))
    op.add_column("cameras", sa.Column("passed_over", sa.Integer))
    op.add_column("footage", sa.Column("stored", sa.Text))
    op.add_column("items", sa.Column("size", sa.BigInteger))
    op.create_index("ix_items_size", "items", ["camera", "size"])
    op.create_table("camera_secrets", camera(), sa.Column("url", sa.Text, nullable=False))
    op.create_table(
        "outages",
        camera(),
        sa.Column("since", sa.BigInteger, primary_key=True, index=True),
        sa.Column("until", sa.BigInteger, index=True),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
    )
    op.create_table(
        "folder_files",
        camera(),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("seen", sa.JSON, nullable=False),
    )
    op.create_table(
        "camera_workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("alive_until", sa.BigInteger, nullable=False),
    )


def _for_watches() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

    def key(name: str, table: str, index: bool = False) -> sa.Column[int]:
        return sa.Column(name, number, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True, index=index)

    for name in ("last_watch", "last_event"):
        op.add_column("state", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "watches",
        sa.Column("id", number, primary_key=True, autoincrement=False),
        sa.Column("owner", sa.Text, nullable=False, index=True),
        sa.Column("key_id", sa.Text),
        sa.Column("owner_cameras", sa.JSON),
        sa.Column("reason", sa.Text),
        sa.Column("description", sa.Text),
        sa.Column("exclude", sa.JSON),
        sa.Column("understood", sa.JSON),
        sa.Column("cameras", sa.JSON),
        sa.Column("min_match", sa.Double, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.Column("after_item", sa.BigInteger, nullable=False),
        sa.Column("last_item", sa.BigInteger, nullable=False),
        sa.Column("last_correction", sa.BigInteger, nullable=False),
        sa.Column("finished", sa.Boolean, nullable=False, index=True),
        sa.Column("problem", sa.Text),
        sa.Column("problem_event", sa.BigInteger),
    )
    op.create_table("watch_marks", key("item_id", "items"), key("watch_id", "watches", index=True))
    op.create_table(
        "hits",
        key("item_id", "items"),
        key("watch_id", "watches"),
        sa.Column("number", sa.BigInteger, nullable=False, index=True, unique=True),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("match", sa.Double, nullable=False),
        sa.Column("found_at", sa.BigInteger, nullable=False),
        sa.Index("ix_hits_watch_id", "watch_id", "number"),
    )
    op.create_table(
        "addresses",
        sa.Column("folded", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("cameras", sa.JSON),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("next_try_at", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("last_sent_at", sa.BigInteger),
    )
    op.create_table(
        "address_urls",
        sa.Column("folded", sa.Text, sa.ForeignKey("addresses.folded", ondelete="CASCADE"), primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
    )


def _for_keys() -> None:
    op.add_column("keys", sa.Column("cameras", sa.JSON))
    op.add_column("keys", sa.Column("expires_at", sa.BigInteger))


def _for_metadata() -> None:
    op.add_column("jobs", sa.Column("code", sa.Text))
    op.add_column("recordings", sa.Column("metadata", sa.JSON))
    op.add_column("items", sa.Column("metadata", sa.JSON))
    recording_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "metadata_pairs",
        sa.Column("pair", sa.BigInteger, primary_key=True),
        sa.Column("recording", recording_id, sa.ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_metadata_pairs_recording", "metadata_pairs", ["recording"])
