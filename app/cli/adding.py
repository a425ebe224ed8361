"""`shapeseek add`."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from app.cli import iiif, options
from app.cli.jobs import run_job
from app.cli.output import Exit, Report, Row, choose_form, counted, say
from app.errors import InvalidRequest
lazy from app.catalog.zips import check_encoding
lazy from app.cli.catalogues import Catalogues
lazy from app.cli.client import Client, Json
lazy from app.cli.connection import connect
lazy from app.cli.files import File, Selection

COLUMNS = ("name", "status", "id", "pages", "shape_count", "note")
STATUSES = ("added", "replaced", "updated", "unchanged", "skipped", "failed")


def add(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, zips, or IIIF manifests or collections, also by URL."),
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="Given to every file.")
    ] = None,
    metadata_csv: Annotated[
        Path | None,
        typer.Option(
            "--catalogue",
            "--metadata-csv",
            help="A CSV or .xlsx with a row for each file. With no SOURCES, for the stored images.",
        ),
    ] = None,
    file_column: Annotated[
        str | None,
        typer.Option(metavar="HEADING", help="The catalogue's column of file names."),
    ] = None,
    find_catalogues: Annotated[
        bool, typer.Option(help="Use the tables in the folders and zips, if none is given.")
    ] = True,
    folder_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Set this metadata key to each file's folder's name."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="A changed file replaces the image of its name.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also change values that were corrected since.")
    ] = False,
    zip_encoding: options.ZipEncoding = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """Add images to a collection. Running it again adds only what is new."""
    report = Report(choose_form(as_json, as_csv, excel), COLUMNS, _if_remarkable)
    route = f"{options.collection_path(collection)}/imports"
    wanted: Json = {"metadata": metadata, "folder_key": folder_key, "overwrite": overwrite}
    if not sources:
        if metadata_csv is None:
            raise InvalidRequest("Give files, folders or zips, or a --catalogue for stored images.")
        table = {
            "metadata_csv": (typer.format_filename(metadata_csv.name), metadata_csv.read_bytes())
        }
        with connect(data, url, key) as (client, _):
            job = run_job(client, "Applying", route, files=table, file_column=file_column, **wanted)
            counts = _show(client.results(job), report, collection)
        _remark_on_join(job["result"])
        raise typer.Exit(Exit.ERROR if counts["failed"] else Exit.OK)

    zip_encoding = zip_encoding and check_encoding(zip_encoding)
    documents, paths = iiif.split_sources(sources)
    if documents and (metadata_csv or folder_key):
        raise InvalidRequest(
            "--catalogue and --folder-key are for files. Add from IIIF first, and then give the "
            "--catalogue by itself."
        )
    selection = Selection(paths, _stored_name, with_tables=True)
    catalogues = Catalogues(selection, metadata_csv, find_catalogues, file_column, zip_encoding)
    if catalogues.summary and not (selection.files or documents):
        raise InvalidRequest("There are no images. For stored ones, give only --catalogue FILE.")
    if replace:
        _refuse_namesakes(selection.files)
    wanted |= {"replace": replace, "zip_encoding": zip_encoding}

    def start(fields: Json) -> Json:
        job = client.post(route, fields, **wanted)
        wanted.setdefault("part_of", job["id"])
        return job

    with connect(data, url, key, without_folder="create") as (client, is_temporary):
        results = selection.send(client, "Adding", start, catalogues.fields)
        fetched = iiif.results(
            client, options.collection_path(collection), documents, metadata, replace, overwrite
        )
        counts = _show(chain(map(catalogues.amended, results), fetched), report, collection)
        _remark_on_join(catalogues.summary)
        if counts["added"] and not documents:
            say(f"To undo: shapeseek delete -c {collection} --import {wanted['part_of']}")
        has_stored = any(counts[status] for status in STATUSES[:4])
        if is_temporary and has_stored:
            _learn_if_stale(client, collection)
    raise typer.Exit(Exit.ERROR if counts["failed"] or not has_stored else Exit.OK)


def _show(results: Iterable[Json], report: Report, collection: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for result in results:
        counts[result["status"]] += 1
        report.add(result, [_row(result)])
    report.show()
    parts = [f"{counts[status]:,} {status}" for status in STATUSES if counts[status]]
    if counts["catalogue"]:
        parts.append(f"{counted(counts['catalogue'], 'catalogue')} used")
    say(f"{collection}: {', '.join(parts) or 'no files found'}.")
    return counts


def _learn_if_stale(client: Client, collection: str) -> None:
    """A server that stays would do this by itself, once writes pause."""
    background = f"{options.collection_path(collection, admin=True)}/background"
    if client.get(background)["stale"]:
        run_job(client, "Learning", f"{background}/rebuild")


def _stored_name(path: Path) -> Path:
    """As typed if it leads down from here, so that a folder and a file in it agree on names."""
    leads_down = path.parts and not path.is_absolute() and ".." not in path.parts
    # resolve() would put its target's name in place of a link's.
    return path if leads_down else Path(Path(os.path.abspath(path)).name)  # noqa: PTH100


def _refuse_namesakes(files: Iterable[File]) -> None:
    first_named: dict[str, Path] = {}
    for file in files:
        if (other := first_named.setdefault(file.name, file.path)) != file.path:
            raise InvalidRequest(
                f"{other} and {file.path} would both be named {file.name}, and one would replace "
                "the other. Add a folder that holds both."
            )


def _row(result: Json) -> Row:
    image, error = result.get("image") or {}, result.get("error")
    remarks = (error and error["detail"], image.get("warning"), result.get("note"))
    note = " ".join(filter(None, remarks)) or None
    facts = {name: image.get(name) for name in ("id", "pages", "shape_count")}
    return {"name": result["name"], "status": result["status"], **facts, "note": note}


def _if_remarkable(row: Row) -> Row:
    shown = {"File": row["name"], "Status": row["status"], "Why": row["note"]}
    return shown if row["note"] or row["status"] == "catalogue" else {}


def _remark_on_join(summary: Json) -> None:
    """The table names the files that have no row."""
    if count := summary.get("files_without_csv_row"):
        say(f"{counted(count, 'file')} got no row of a catalogue.")
    if count := summary.get("csv_rows_without_file"):
        names = summary["csv_names_without_file"]
        listed = ", ".join(names) + ", ..." * (count > len(names))
        say(f"{counted(count, 'row')} went to no file: {listed}")
