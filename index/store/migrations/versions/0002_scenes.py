"""Regions for re-ranking, and what is kept of scenes and videos."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _item_key() -> sa.Column[int]:
    return sa.Column("item_id", ID, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    # Columns are added in place: copying the table would set off its cascades.
    for name, kind in (("last_seen_at", sa.BigInteger), ("track", sa.Text), ("scene", sa.Text), ("source", sa.JSON)):
        op.add_column("items", sa.Column(name, kind))
    op.drop_index("ix_items_upload", "items")
    for name in ("upload", "last_seen_at", "track", "scene"):
        op.create_index(f"ix_items_{name}", "items", [name])
    op.create_table(
        "regions",
        _item_key(),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("regions", sa.LargeBinary, nullable=False),
    )
    op.create_table("crops", _item_key(), sa.Column("digest", sa.Text, primary_key=True, index=True))
    op.create_table(
        "appearances",
        sa.Column("scene", sa.Text, primary_key=True),
        sa.Column("track", sa.Text, primary_key=True, index=True),
        sa.Column("box", sa.JSON, nullable=False),
        sa.Column("erased", sa.Boolean, nullable=False, index=True),
    )
    op.create_table(
        "footage",
        sa.Column("upload", sa.Text, primary_key=True),
        sa.Column("job", sa.Text),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("checkpoint", sa.Text),
    )
