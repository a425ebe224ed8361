"""Where images and jobs came from, which values were corrected, and text that reads as a number."""

import sqlalchemy as sa
from alembic import op

from app.storage.attributes import attribute_rows, composed, search_text

revision = "0004"
down_revision = "0003"

IMAGES_AT_ONCE = 1000
BY_CATALOGUE = 1

NEW_COLUMNS = {
    "collections": [sa.Column("folder_key", sa.Text())],
    "images": [
        sa.Column("file_name", sa.Text(), nullable=False, server_default=""),
        sa.Column("corrections", sa.JSON(), nullable=False, server_default="{}"),
        sa.Column("import_id", sa.Text()),
        sa.Column("search_text", sa.Text(), nullable=False, server_default=""),
    ],
    "jobs": [
        sa.Column("given", sa.JSON()),
        sa.Column("started_by", sa.Text()),
        sa.Column("input_bytes", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("result_bytes", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("held_up", sa.Text()),
    ],
}


def upgrade():
    for table, columns in NEW_COLUMNS.items():
        for column in columns:
            op.add_column(table, column)
    connection = op.get_bind()
    tables = sa.MetaData()
    tables.reflect(connection, only=["images", "attributes", "jobs", "job_parameters"])
    _describe_images(connection, **tables.tables)
    _restate_waiting_jobs(connection, **tables.tables)
    op.create_index("images_by_file_name", "images", ["collection_key", "file_name", "sha256"])


def _describe_images(connection, images, attributes, jobs, **_):
    imports = sa.select(jobs.c.id, jobs.c.created_at).where(jobs.c.kind == "import")
    started_at = dict(connection.execute(imports).all())

    def described(image):
        job_id = image.file.removeprefix("originals/").partition("-")[0]
        was_added = image.created_at >= started_at.get(job_id, float("inf"))  # and not replaced
        return {
            "image": image.key,
            "file_name": composed(image.name),
            # Any of these may have been corrected, so no import must overwrite it.
            "corrections": dict.fromkeys(image.metadata, BY_CATALOGUE),
            "import_id": job_id if was_added else None,
            "search_text": search_text(image.name, image.metadata),
        }

    connection.execute(attributes.delete())
    in_order, after = sa.select(images).order_by(images.c.key).limit(IMAGES_AT_ONCE), 0
    while some := connection.execute(in_order.where(images.c.key > after)).all():
        each = images.update().where(images.c.key == sa.bindparam("image"))
        connection.execute(each, [described(image) for image in some])
        rows = [row for i in some for row in attribute_rows(i.collection_key, i.key, i.metadata)]
        if rows:
            connection.execute(attributes.insert(), rows)
        after = some[-1].key


def _restate_waiting_jobs(connection, jobs, job_parameters, **_):
    for key, kind, task in connection.execute(
        sa.select(jobs.c.key, jobs.c.kind, job_parameters.c.parameters).join(job_parameters)
    ).all():
        if task.get("batch"):
            task["batch"]["zip_encoding"] = None
        if kind == "import":
            table = task.pop("table")
            rows = [{**values, "name": name} for name, values in (table or {}).items()]
            task["catalogues"] = [[{"file_columns": ["name"], "rows": rows}, ""]] if rows else []
            task |= {"overwrite": False, "find_catalogues": False, "file_column": None}
            task |= {"details": {}, "other_names": [], "part_of": None}
        its_own = job_parameters.c.job_key == key
        connection.execute(job_parameters.update().where(its_own), {"parameters": task})
