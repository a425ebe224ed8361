"""`shapeseek search`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app import limits
from app.cli import options
from app.cli.matches import as_result, present
from app.cli.output import choose_form, waiting
from app.errors import InvalidRequest
from app.signatures import format_of, head_of


def search(
    queries: Annotated[
        list[Path] | None, typer.Argument(help="Files, folders or zips.", exists=True)
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    image_id: Annotated[str | None, typer.Option(help="Search with a stored image.")] = None,
    page: options.Page = None,
    region: options.Region = None,
    epsilon: options.Epsilon = None,
    limit: Annotated[
        int | None, typer.Option(help="The most pages to give for a query.", show_default="20")
    ] = None,
    filter: Annotated[
        str | None, typer.Option(metavar="JSON", help='On metadata: {"year": {"gte": 1800}}.')
    ] = None,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Give the best match for each value of a metadata key."),
    ] = None,
    verify: Annotated[bool, typer.Option(help="--no-verify only ranks look-alikes.")] = True,
    mirror: options.Mirror = True,
    verdict: options.Verdict = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """Find a file's shapes, or a folder's, in a collection."""
    from app.cli.connection import connect
    from app.cli.files import Selection

    if bool(queries) == bool(image_id):
        raise InvalidRequest("Give files or folders to search with, or else --image-id.")
    form, route = choose_form(as_json, as_csv, excel), options.collection_path(collection)
    wanted: dict[str, Any] = {"page": page, "region": region, "epsilon": epsilon, "limit": limit}
    wanted |= {"filter": filter, "group_by": group_by}
    wanted |= {"verify": verify, "mirror": mirror, "verdict": verdict}
    paths = queries or []
    selection = Selection(paths, name_of=lambda path: path)
    files = selection.files
    is_batch = len(paths) > 1 or any(p.is_dir() for p in paths) or any(f.is_zip for f in files)

    with connect(data, url, key) as (client, _):
        results: Any = selection.send(
            client,
            "Searching",
            lambda fields: client.post(f"{route}/searches", fields, **wanted),
        )
        if image_id or (files and not is_batch and _is_quick(files[0].path, page)):
            with waiting("Searching"):
                upload = {"file": files[0].path.read_bytes()} if files else None
                answer = client.post(f"{route}/search", upload, image_id=image_id, **wanted)
            results = [as_result(image_id or files[0].name, answer)]
        elif not is_batch:  # one file that went as a job, or could not be read
            [result] = results = list(results)
            if result.get("error"):
                raise InvalidRequest(f"{result['name']}: {result['error']['detail']}")
        raise typer.Exit(present(results, form, is_batch, group_by))


def _is_quick(query: Path, page: int | None) -> bool:
    """A request that waits for its answer is limited in bytes and pages. A job is far less so."""
    may_be_a_book = page is None and format_of(head_of(query)) in ("PDF", "TIFF")
    return query.stat().st_size <= limits.MAX_FILE_BYTES and not may_be_a_book
