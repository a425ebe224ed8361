"""Reading a request that carries files.

All of a request's files lie in one spool. Starlette's own reader is as quick, but keeps each file
in memory up to a megabyte, and open beyond that: a batch of 2,000 files of 200 KB takes it 400 MB
instead of 4, and one of many larger files runs out of file descriptors.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from pydantic import BaseModel, ValidationError

from app import limits
from app.catalog.batches import Batch, Upload
from app.catalog.reading import NamedFile
from app.errors import InvalidRequest, TooLarge

IN_MEMORY_BYTES = 4 * limits.MB
MAX_TEXT_BYTES = limits.MB
MAX_PARTS = limits.MAX_BATCH_FILES + 100


class Form[M: BaseModel]:
    parameters: M

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.fields: dict[str, str] = {}
        self.files: dict[str, list[Upload]] = {}

    def set_field(self, name: str, value: str) -> None:
        if self.fields.setdefault(name, value) != value:
            raise InvalidRequest(f"The parameter {name[:100]!r} is given twice, with two values.")

    def file(self, field: str, limit: int = limits.MAX_FILE_BYTES) -> NamedFile | None:
        if field not in self.files:
            return None
        (name, offset, size), *more = self.files[field]
        if more:
            raise InvalidRequest(f"`{field}` takes one file. `imports` and `searches` take many.")
        if size > limit:
            raise TooLarge(f"The file {name!r} is larger than {limit // limits.MB} MB.")
        self.spool.seek(offset)
        return NamedFile(name, self.spool.read(size))

    def required_file(self) -> NamedFile:
        if (file := self.file("file")) is None:
            raise InvalidRequest("Send the image as the multipart field `file`.")
        return file

    def batch(self) -> Batch:
        """Whatever their fields are called."""
        lists = [uploads for field, uploads in self.files.items() if field != "metadata_csv"]
        return Batch(self.spool, [upload for uploads in lists for upload in uploads])


@asynccontextmanager
async def read_form[M: BaseModel](
    request: Request, model: type[M], files: Sequence[str]
) -> AsyncIterator[Form[M]]:
    """An empty text field counts as left out, as it does in a browser's form."""
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as spool:
        form: Form[M] = Form(spool)
        kind, options = parse_options_header(request.headers.get("content-type", ""))
        if kind == "multipart/form-data":
            await _read_parts(request, options.get("boundary", ""), form, files)
        elif await request.body():
            raise InvalidRequest("Send a multipart form, or parameters in the query string.")
        for field in form.fields.keys() & files:
            raise InvalidRequest(f"`{field}` must be a file, but it came as a text field.")
        for name, value in parse_qsl(request.scope["query_string"].decode(errors="replace"), True):
            form.set_field(name, value)
        try:
            form.parameters = model.model_validate(form.fields)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        yield form


async def _read_parts(request: Request, boundary: str, form: Form, files: Sequence[str]) -> None:
    part: Any = None
    text, text_bytes = bytearray(), 0
    try:
        with PushMultipartParser(boundary, max_segment_count=MAX_PARTS) as parser:
            async for chunk in request.stream():
                for event in parser.parse(chunk) if not parser.closed else ():
                    if isinstance(event, MultipartSegment):
                        part, text = event, bytearray()
                    elif event is None:
                        _end_part(form, part, text, files)
                    elif part.filename is not None:
                        form.spool.write(event)
                    elif (text_bytes := text_bytes + len(event)) <= MAX_TEXT_BYTES:
                        text += event
                    else:
                        raise TooLarge(f"The text field `{part.name}` is too long. Is it a file?")
    except MultipartError as error:
        raise HTTPException(400, f"The multipart body cannot be read: {error}.") from None


def _end_part(form: Form, part: Any, text: bytearray, files: Sequence[str]) -> None:
    if part.filename is None:
        if text:
            form.set_field(part.name, text.decode(errors="surrogateescape"))
    elif part.name not in files and "files" not in files:
        raise InvalidRequest(f"Send the file as `{'` or `'.join(files)}`, not `{part.name}`.")
    elif part.filename or part.size:
        upload = Upload(part.filename, form.spool.tell() - part.size, part.size)
        form.files.setdefault(part.name, []).append(upload)


def describe_form(model: type[BaseModel], files: Sequence[str], in_query: bool = True) -> dict:
    """The `openapi_extra` of a route that calls `read_form`."""
    binary = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    parts = {f: {"type": "array", "items": binary} if f == "files" else binary for f in files}
    fields = {
        # A parameter can be left out, but cannot be null.
        name: {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
        | schema.get("anyOf", [{}])[0]
        for name, schema in model.model_json_schema()["properties"].items()
    }
    body = {"type": "object", "properties": parts if in_query else parts | fields}
    return {
        "requestBody": {"content": {"multipart/form-data": {"schema": body}}},
        "parameters": [
            {"name": name, "in": "query", "schema": schema}
            | {"description": schema.get("description", "")}
            for name, schema in (fields.items() if in_query else ())
        ],
    }
