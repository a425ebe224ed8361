"""`shapeseek list` and `shapeseek delete`."""

import json
import sys
from typing import Annotated

import typer

from app.cli import naming, options
from app.cli.jobs import run_job
from app.cli.output import Exit, Report, Row, choose_form, counted, say
from app.errors import InvalidRequest
from app.spreadsheets import metadata_cells
lazy from app.cli.connection import connect

IMAGE_COLUMNS = (
    "name",
    "id",
    "pages",
    "width",
    "height",
    "size_bytes",
    "shape_count",
    "created_at",
)
COLLECTION_COLUMNS = ("name", "image_count", "page_count", "created_at")
NAMES_IN_A_QUESTION = 5

Find = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="A part of the name or of a metadata value, in any case."),
]
Import = Annotated[
    str | None, typer.Option("--import", metavar="JOB", help="The images that this import added.")
]


def list_images(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    find: Find = None,
    filter: options.Filter = None,
    import_id: Import = None,
    collections: Annotated[
        bool, typer.Option("--collections", help="List the collections instead.")
    ] = False,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """List a collection's images, with their metadata."""
    form = choose_form(as_json, as_csv, excel)
    columns: tuple[str, ...]
    if collections:
        route, noun, columns = "/v1/collections", "collection", COLLECTION_COLUMNS
        report = Report(form, columns, _collection_for_people)
    else:
        route, noun, columns = (
            f"{options.collection_path(collection)}/images",
            "image",
            IMAGE_COLUMNS,
        )
        report = Report(form, columns, _image_for_people)
    count = 0
    with connect(data, url, key) as (client, _):
        for item in client.items(
            route, q=find, filter=options.one_filter(filter), import_id=import_id
        ):
            row = {column: item[column] for column in columns}
            report.add(item, [row | metadata_cells(item.get("metadata", {}))])
            count += 1
    report.show()
    say(f"{counted(count, noun)}.")
    raise typer.Exit(Exit.OK if count else Exit.NO_MATCH)


def delete(
    images: Annotated[list[str] | None, typer.Argument(help="Their names or ids.")] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    find: Find = None,
    filter: options.Filter = None,
    import_id: Import = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Delete images for good: those named, or those that `list` shows with the same options."""
    route = options.collection_path(collection)
    wanted = {"q": find, "filter": options.one_filter(filter), "import_id": import_id}
    if bool(images) == any(wanted.values()):
        raise InvalidRequest("Name the images, or else give --find, --filter or --import.")
    with connect(data, url, key) as (client, _):
        if images:
            body: Row = {"ids": [naming.image_id(client, collection, name) for name in images]}
        else:
            first = client.get(f"{route}/images", limit=NAMES_IN_A_QUESTION, **wanted)
            if not first["total"]:
                say("No image fits. Nothing was deleted.")
                raise typer.Exit(Exit.NO_MATCH)
            body = wanted | {"expected_count": first["total"]}
            body["filter"] = body["filter"] and json.loads(body["filter"])
            if not yes:
                _confirm(first, collection)
        job = run_job(client, "Deleting", f"{route}/deletions", body=body)
    say(f"{collection}: {counted(job['result']['deleted'], 'image')} deleted.")


def _confirm(listing: Row, collection: str) -> None:
    names = ", ".join(image["name"] for image in listing["items"])
    more = ", ..." * (listing["next_cursor"] is not None)
    say(f"{counted(listing['total'], 'image')} of {collection}: {names}{more}")
    if not sys.stdin.isatty():
        raise InvalidRequest("Nothing was deleted. With no terminal to ask at, give --yes.")
    if not typer.confirm("Delete them for good?", err=True):
        raise InvalidRequest("Nothing was deleted.")


def _image_for_people(row: Row) -> Row:
    metadata = {
        key.removeprefix("metadata."): v for key, v in row.items() if key not in IMAGE_COLUMNS
    }
    facts = {
        "Image": row["name"],
        "Id": row["id"],
        "Pages": row["pages"] if row["pages"] > 1 else None,
    }
    return facts | {
        f"metadata.{key}" if key in facts else key: value for key, value in metadata.items()
    }


def _collection_for_people(row: Row) -> Row:
    return {"Collection": row["name"], "Images": row["image_count"], "Pages": row["page_count"]}
