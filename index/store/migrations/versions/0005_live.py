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
    pass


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
