"""Findings with their places, and what a screening keeps for its review."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def owner(table, **options):
    parent = sa.ForeignKey(f"{table}s.key", ondelete="CASCADE")
    return sa.Column(f"{table}_key", Key, parent, **options)


def upgrade():
    op.create_table(
        "kept_pages",
        owner("job", primary_key=True),
        sa.Column("position", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("page", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("page_size", sa.JSON(), nullable=False),
        sa.Column("picture", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "decisions",
        owner("job", primary_key=True),
        sa.Column("position", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("hit", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
    )
    op.create_table(
        "findings",
        sa.Column("key", Key, primary_key=True),
        owner("collection", nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("findings_in_order", "findings", ["collection_key", "key"])
    op.create_table(
        "places",
        sa.Column("key", Key, primary_key=True),
        owner("finding", nullable=False),
        owner("image", nullable=True),
        sa.Column("photo_name", sa.Text(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("page", sa.Integer(), nullable=False),
        sa.Column("page_size", sa.JSON(), nullable=False),
        sa.Column("region", sa.JSON(), nullable=False),
        sa.Column("log10_nfa", sa.Double(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("places_of_finding", "places", ["finding_key", "key"])
    op.create_index("places_of_image", "places", ["image_key"])
    op.create_table(
        "place_crops",
        owner("place", primary_key=True),
        sa.Column("picture", sa.LargeBinary(), nullable=False),
    )
