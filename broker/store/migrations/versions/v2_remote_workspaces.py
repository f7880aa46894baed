"""Uploaded workspaces and git credentials."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner", sa.String(64), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("root", sa.Text),
        sa.Column("revision", sa.String(64)),
        sa.Column("proposed", sa.String(64)),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("used", sa.String(32), nullable=False),
        sa.UniqueConstraint("owner", "name", name="one_upload_a_name"),
    )
    op.create_table(
        "git_credentials",
        sa.Column("owner", sa.String(64), primary_key=True),
        sa.Column("origin", sa.String(300), primary_key=True),
        sa.Column("sealed", sa.Text, nullable=False),
    )
