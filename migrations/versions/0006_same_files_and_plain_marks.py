"""A search looks up the query's own file, and an image knows whether its mark is too plain."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade():
    op.add_column(
        "images", sa.Column("is_plain", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("images_by_content", "images", ["collection_key", "sha256"])
