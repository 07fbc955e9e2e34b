"""Tags and notes, and events of version 3, which can hold metrics, any genome and provenance."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add the columns, which are NULL for a run without tags or notes, and renew the index."""
    op.add_column("runs", sa.Column("tags", sa.Text))
    op.add_column("runs", sa.Column("notes", sa.Text))
    op.drop_index("events_of_unknown_version", "events")
    unknown = sa.text("version NOT IN (1, 2, 3)")
    op.create_index("events_of_unknown_version", "events", ["run"], sqlite_where=unknown)
