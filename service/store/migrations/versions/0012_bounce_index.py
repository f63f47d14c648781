"""An index of bounced mail"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    condition = sa.text("bounce_cause IS NOT NULL")
    op.create_index(
        "ix_outbound_bounced", "outbound", ["finished_at"], postgresql_where=condition, sqlite_where=condition
    )
