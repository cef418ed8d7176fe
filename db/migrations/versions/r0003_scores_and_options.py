"""Scores and feedback of cases."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("cases", sa.Column("score", sa.Double))
    op.add_column("cases", sa.Column("feedback", sa.JSON))
