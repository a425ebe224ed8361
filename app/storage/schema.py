"""The tables, on SQLite and PostgreSQL alike. `key` is ours and never reused; `id` is the user's.

Times are seconds since the epoch.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

tables = MetaData()

Key = BigInteger().with_variant(Integer, "sqlite")  # SQLite counts up only an INTEGER
BytewiseText = Text().with_variant(Text(collation="C"), "postgresql")


def _owner(table: str, primary_key: bool = False) -> Column:
    parent = ForeignKey(f"{table}s.key", ondelete="CASCADE")
    return Column(f"{table}_key", Key, parent, nullable=False, primary_key=primary_key)


def _required(name: str, kind: Any, default: object = None) -> Column:
    return Column(name, kind, nullable=False, default=default)


collections = Table(
    "collections",
    tables,
    Column("key", Key, primary_key=True),
    Column("name", Text, unique=True),  # null once deleted, while its images are being removed
    _required("uid", Text),  # names its indexes outside this database
    _required("created_at", Double),
    _required("written_at", Double),
    _required("revision", BigInteger, 0),  # raised by every write, in the write's transaction
    _required("image_count", BigInteger, 0),
    _required("page_count", BigInteger, 0),
    _required("element_count", BigInteger, 0),
    _required("pages_written", BigInteger, 0),  # ever; the next two are its earlier readings
    _required("pages_written_at_background", BigInteger, 0),
    _required("pages_written_at_snapshot", BigInteger, 0),
    _required("page_count_at_background", BigInteger, 0),
    _required("background_version", Integer, 0),  # 0 is the built-in one
    Column("background_source", Text),
    Column("snapshot", Text),
    _required("snapshot_revision", BigInteger, 0),
    _required("upkeep_revision", BigInteger, 0),  # upkeep has nothing left to do for this one
    _required("needs_repair", Boolean, False),
    Column("folder_key", Text),  # of the latest import that had one
    sqlite_autoincrement=True,
)

backgrounds = Table(
    "backgrounds",
    tables,
    _owner("collection", primary_key=True),
    _required("version", Integer),
    _required("extractor_version", Integer),
    _required("learnt_at", Double),
    _required("content", LargeBinary),
)

images = Table(
    "images",
    tables,
    Column("key", Key, primary_key=True),
    _owner("collection"),
    _required("id", Text),
    _required("name", Text),
    _required("sha256", Text),
    _required("media_type", Text),
    _required("size_bytes", BigInteger),
    _required("shape_count", BigInteger),
    _required("file", Text),
    _required("created_at", Double),
    _required("metadata", JSON),
    _required("page_sizes", JSON),
    _required("file_name", Text),  # the name that it came with, by which an import knows it again
    _required("corrections", JSON),  # see `app.catalog.corrections`
    Column("import_id", Text),  # the job that added it, until its file is replaced
    _required("search_text", Text),
    _required("is_plain", Boolean, False),
    Index("images_by_id", "collection_key", "id", unique=True),
    Index("images_by_name", "collection_key", "name", "sha256"),
    Index("images_by_file_name", "collection_key", "file_name", "sha256"),
    Index("images_by_content", "collection_key", "sha256"),
    Index("images_in_order", "collection_key", "key"),
    sqlite_autoincrement=True,
)

# Metadata once more, a row for each value, so that a filter is a lookup in an index.
attributes = Table(
    "attributes",
    tables,
    _owner("image"),
    _required("collection_key", Key),
    _required("path", BytewiseText),
    _required("text", BytewiseText),
    Column("number", Double),
    Index("attributes_of_image", "image_key"),
    Index("attributes_by_text", "collection_key", "path", "text", "image_key"),
    Index("attributes_by_number", "collection_key", "path", "number", "image_key"),
)

pages = Table(
    "pages",
    tables,
    Column("key", Key, primary_key=True),
    _owner("image"),
    _required("collection_key", Key),
    _required("number", Integer),
    _required("revision", BigInteger),
    _required("extractor_version", Integer),
    _required("shapes", LargeBinary),
    Index("pages_of_image", "image_key", "number"),
    Index("pages_by_revision", "collection_key", "revision", "extractor_version"),
    sqlite_autoincrement=True,
)

# What a process that is catching up cannot see in `pages`. Kept back to the last snapshot.
changes = Table(
    "changes",
    tables,
    _owner("collection"),
    _required("revision", BigInteger),
    Column("removed_page", Key),  # null for an edit of a name or of metadata
    Index("changes_by_revision", "collection_key", "revision"),
)

thumbnails = Table(
    "thumbnails",
    tables,
    _owner("image", primary_key=True),
    _required("picture", LargeBinary),
)

# Files whose rows are gone. Noted in the same transaction, so that a crash cannot strand them.
discarded_files = Table("discarded_files", tables, Column("file", Text, primary_key=True))

jobs = Table(
    "jobs",
    tables,
    Column("key", Key, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _required("kind", Text),
    _required("collection", Text),
    _required("state", Text, "queued"),
    _required("progress", Double, 0),
    _required("result_count", BigInteger, 0),
    _required("fruitless_starts", Integer, 0),  # since it last recorded a result
    _required("created_at", Double),
    Column("finished_at", Double),
    Column("result", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    _required("files", JSON),  # its staged input, discarded when it ends
    Column("source", Text),  # a second collection that it reads
    Column("given", JSON(none_as_null=True)),  # what it was asked, in brief; it outlasts the job
    Column("started_by", Text),  # the id of the API key; null without one, and for upkeep
    _required("input_bytes", BigInteger, 0),  # these two count against that key's share
    _required("result_bytes", BigInteger, 0),
    Column("held_up", Text),  # why it is waiting, such as a full disk
    Index("jobs_by_state", "state", "finished_at"),
    sqlite_autoincrement=True,
)

# Apart, because they can take megabytes, and SQLite rewrites a whole row for each step of progress.
job_parameters = Table(
    "job_parameters",
    tables,
    _owner("job", primary_key=True),
    _required("parameters", JSON),
)

job_results = Table(
    "job_results",
    tables,
    _owner("job", primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    _required("json", Text),
)

api_keys = Table(
    "api_keys",
    tables,
    Column("id", Text, primary_key=True),
    Column("sha256", Text, nullable=False, unique=True),
    _required("name", Text),
    _required("role", Text),
    Column("collections", JSON(none_as_null=True)),  # null for all
    _required("created_at", Double),
    Column("revoked_at", Double),
)

heartbeats = Table(
    "heartbeats",
    tables,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("expires_at", Double),
)

# What a screening keeps of a photo that it found something in. `position` is that of its result.
kept_pages = Table(
    "kept_pages",
    tables,
    _owner("job", primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("page", Integer, primary_key=True, autoincrement=False),
    _required("sha256", Text),
    _required("page_size", JSON),
    _required("picture", LargeBinary),
)

decisions = Table(
    "decisions",
    tables,
    _owner("job", primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("hit", Integer, primary_key=True, autoincrement=False),
    _required("state", Text),
    _required("note", Text),
)

findings = Table(
    "findings",
    tables,
    Column("key", Key, primary_key=True),
    _owner("collection"),
    _required("name", Text),
    _required("note", Text),
    _required("created_at", Double),
    Index("findings_in_order", "collection_key", "key"),
    sqlite_autoincrement=True,
)

# A place names an image and a page's number, since a new extractor replaces the rows of `pages`.
places = Table(
    "places",
    tables,
    Column("key", Key, primary_key=True),
    _owner("finding"),
    Column("image_key", Key, ForeignKey("images.key", ondelete="CASCADE")),
    Column("photo_name", Text),  # in place of an image, for a file that is in no collection
    _required("sha256", Text),  # this and `page_size` are as they were when `region` was drawn
    _required("page", Integer),
    _required("page_size", JSON),
    _required("region", JSON),
    Column("log10_nfa", Double),
    _required("state", Text),
    _required("note", Text),
    _required("created_at", Double),
    Index("places_of_finding", "finding_key", "key"),
    Index("places_of_image", "image_key"),
    sqlite_autoincrement=True,
)

# All that is left of a photo once its screening has gone.
place_crops = Table(
    "place_crops",
    tables,
    _owner("place", primary_key=True),
    _required("picture", LargeBinary),
)
