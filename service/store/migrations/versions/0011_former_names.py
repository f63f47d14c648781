"""Players' former names"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("player", sa.Column("former_names", sa.String(), nullable=True))
