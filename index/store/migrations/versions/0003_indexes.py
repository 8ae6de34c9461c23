"""The compressed index, and the place reached in Milvus."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "codebooks",
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("good_until", sa.BigInteger, nullable=False),
        sa.Column("codebook", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "code_blocks",
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("codebook", sa.Text, primary_key=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("codes", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "remote_indexes",
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("last_item", sa.BigInteger, nullable=False),
        sa.Column("last_deletion", sa.BigInteger, nullable=False),
    )
