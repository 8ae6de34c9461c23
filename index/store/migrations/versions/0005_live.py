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
    pass


def _for_watches() -> None:
    pass


def _for_keys() -> None:
    op.add_column("keys", sa.Column("cameras", sa.JSON))
    op.add_column("keys", sa.Column("expires_at", sa.BigInteger))


def _for_metadata() -> None:
    pass
