"""`shapeseek search`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app import limits
from app.cli import naming, options, review
from app.cli.hints import explain_empty
from app.cli.matches import as_result, present
from app.cli.output import Exit, choose_form, progress_bar, say, waiting
from app.cli.regions import as_field, failures, read_regions
from app.errors import InvalidRequest
from app.signatures import format_of, head_of
lazy from app.cli.client import Task
lazy from app.cli.connection import connect
lazy from app.cli.files import Selection


def search(
    queries: Annotated[
        list[Path] | None, typer.Argument(help="Files, folders or zips.", exists=True)
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    image_id: Annotated[
        str | None, typer.Option(help="Search with the stored image of this name or id.")
    ] = None,
    page: options.Page = None,
    region: options.Region = None,
    regions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv",
            exists=True,
            dir_okay=False,
            help="Search with each row's name, page, x, y, width and height. With no files, the "
            "names are those of stored images.",
        ),
    ] = None,
    epsilon: options.Epsilon = None,
    limit: Annotated[
        int | None, typer.Option(help="The most pages to give for a query.", show_default="20")
    ] = None,
    filter: options.Filter = None,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Give the best match for each value of a metadata key."),
    ] = None,
    verify: Annotated[bool, typer.Option(help="--no-verify only ranks look-alikes.")] = True,
    mirror: options.Mirror = True,
    verdict: options.Verdict = None,
    zip_encoding: options.ZipEncoding = None,
    near_misses: Annotated[
        bool, typer.Option("--near-misses", help="Keep what just fails, for `review`.")
    ] = False,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """Find a file's shapes, or a folder's, in a collection."""
    listed = read_regions(regions) if regions else []
    if listed and image_id:
        raise InvalidRequest("Name the stored images in the list of --regions, not by --image-id.")
    if bool(queries or listed) == bool(image_id):
        raise InvalidRequest("Give files or folders to search with, or else --image-id.")
    form, route = choose_form(as_json, as_csv, excel), options.collection_path(collection)
    wanted: dict[str, Any] = {"page": page, "region": region, "epsilon": epsilon, "limit": limit}
    wanted |= {"filter": options.one_filter(filter), "group_by": group_by}
    wanted |= {"verify": verify, "mirror": mirror, "verdict": verdict}
    paths = queries or []
    selection = Selection(paths, name_of=lambda path: path)
    files = selection.files
    is_batch = len(paths) > 1 or any(p.is_dir() for p in paths) or any(f.is_zip for f in files)
    is_batch |= bool(listed)

    job_ids: list[str] = []

    def start(fields: dict[str, Any]) -> dict[str, Any]:
        job = client.post(
            f"{route}/searches",
            fields | (as_field(listed) if listed else {}),
            source=None if paths else collection,
            near_misses=near_misses or None,
            zip_encoding=zip_encoding,
            **wanted,
        )
        job_ids.append(job["id"])
        return job

    with connect(data, url, key) as (client, _):
        results: Any = selection.send(client, "Searching", start)
        if listed:
            if not paths:
                with progress_bar("Searching") as report:
                    [job] = client.run_jobs([Task(lambda: start({}))], report)
                results = client.results(job)
            results = list(results)
            results += failures(listed, [client.get(f"/v1/jobs/{job}") for job in job_ids])
        needs_job = is_batch or near_misses
        if image_id or (files and not needs_job and _is_quick(files[0].path, page)):
            with waiting("Searching"):
                upload = {"file": files[0].path.read_bytes()} if files else None
                stored = image_id and naming.image_id(client, collection, image_id)
                answer = client.post(f"{route}/search", upload, image_id=stored, **wanted)
            results = [as_result(image_id or files[0].name, answer)]
        elif not is_batch:  # one file that went as a job, or could not be read
            [result] = results = list(results)
            if result.get("error"):
                raise InvalidRequest(f"{result['name']}: {result['error']['detail']}")
        code = present(results, form, is_batch, {"collection": collection} | wanted)
        if code == Exit.NO_MATCH and not job_ids:
            explain_empty(client, collection, upload, stored, wanted)
    if needs_job and job_ids:
        say(review.invitation(job_ids))
    raise typer.Exit(code)


def _is_quick(query: Path, page: int | None) -> bool:
    """A request that waits for its answer is limited in bytes and pages. A job is far less so."""
    may_be_a_book = page is None and format_of(head_of(query)) in ("PDF", "TIFF")
    return query.stat().st_size <= limits.MAX_FILE_BYTES and not may_be_a_book
