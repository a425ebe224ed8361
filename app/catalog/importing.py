"""Starting an import, or applying a catalogue to the images that are stored already."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from app import limits
from app.catalog import jobs
from app.catalog.batches import Batch, staging
from app.catalog.catalog import Catalog
from app.catalog.joining import Catalogue
from app.catalog.models import Job
from app.catalog.parameters import FileDetails, ImportParameters, parse_metadata
from app.catalog.reading import NamedFile
from app.catalog.tables import read_tables
from app.errors import InvalidRequest, ShapeseekError
from app.storage import collections, images
from app.storage.attributes import composed

_DETAILS = TypeAdapter(dict[str, FileDetails])
_NAMES = TypeAdapter(list[str])


class Companions(NamedTuple):
    """The files of a request that are not to be imported, by their fields' names."""

    metadata_csv: NamedFile | None
    metadata_json: NamedFile | None
    other_names: NamedFile | None
    other_catalogues: Sequence[NamedFile]


def start_import(
    catalog: Catalog, collection: str, batch: Batch, sent: Companions, parameters: ImportParameters
) -> Job:
    if sent.metadata_csv and sent.metadata_json:
        raise InvalidRequest("Send `metadata_csv` or `metadata_json`, not both.")
    given = parameters.model_dump(exclude_defaults=True)
    catalogues = []
    if table := sent.metadata_csv:
        given["metadata_csv"] = table.name[: limits.MAX_NAME_BYTES]
        catalogues = [Catalogue(t) for t in read_tables(_bytes(table), parameters.file_column)]
    if table and not batch.uploads:
        if parameters.metadata or parameters.folder_key:
            raise InvalidRequest("`metadata` and `folder_key` are for files, and none were sent.")
        with catalog.database.read() as connection:
            stored = images.all_names(connection, collections.get(connection, collection).key)
        task = {"catalogues": catalogues, "overwrite": parameters.overwrite, "images": stored}
        return jobs.start(catalog, "catalogue", collection, task, parameters=given)

    finds_catalogues = parameters.find_catalogues and not (table or sent.metadata_json)
    for other in sent.other_catalogues if finds_catalogues else ():
        with suppress(ShapeseekError):  # the request that carries it among its files reports that
            tables = read_tables(_bytes(other), parameters.file_column)
            catalogues += [Catalogue(found, composed(other.name)) for found in tables]
    details = _parsed(sent.metadata_json, "metadata_json", _DETAILS) or {}
    task = parameters.model_dump() | {
        "metadata": parse_metadata(parameters.metadata),
        "find_catalogues": finds_catalogues,
        "catalogues": catalogues,
        "details": {composed(name): entry.model_dump() for name, entry in details.items()},
        "other_names": _parsed(sent.other_names, "other_names", _NAMES) or [],
    }
    with staging(catalog, collection, batch, parameters.zip_encoding) as staged:
        return jobs.start(catalog, "import", collection, task, staged, parameters=given)


def _bytes(file: NamedFile) -> bytes:
    return file.source if isinstance(file.source, bytes) else file.source.read_bytes()


def _parsed[T](file: NamedFile | None, field: str, form: TypeAdapter[T]) -> T | None:
    try:
        return form.validate_json(_bytes(file)) if file else None
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"[{part!r}]" for part in fault["loc"])
        raise InvalidRequest(f"`{field}`{where}: {fault['msg']}.") from None
