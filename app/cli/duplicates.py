"""`shapeseek duplicates`: listing them, choosing which to keep, and deleting the rest."""

import sys
from typing import Annotated

import typer

from app import limits
from app.cli import naming, options
from app.cli.jobs import run_job
from app.cli.output import Exit, Report, Row, choose_form, counted, metadata_cells, say
from app.errors import InvalidRequest
lazy from app.cli.client import Client
lazy from app.cli.connection import connect

COLUMNS = (
    *("group", "name", "keep", "relation", "changes", "leads_by", "pages", "page"),
    *("width", "height", "size_bytes", "identical", "mirrored", "inverted", "id", "copy_of"),
)
REASONS = {
    "vector": "a vector drawing",
    "more_detail": "most detail",
    "not_enlarged": "larger ones are only enlarged",
    "not_padded": "not padded",
    "lossless": "lossless",
    "less_compressed": "least compressed",
    "more_bits": "most bits a sample",
    "transparent": "transparent",
    "equal": "as good as the others",
    "chosen": "your choice",
}


def duplicates(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    variants: Annotated[
        bool,
        typer.Option("--variants", help="Add what was recoloured, turned, cropped or edited."),
    ] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE", help="Keep this one in place of its best copy. Repeatable."),
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Ask which to keep, group by group.")
    ] = False,
    delete: Annotated[
        bool,
        typer.Option("--delete", help="Delete the copies from the collection. Variants stay."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """List the images that are copies of one another, the one to keep first."""
    report = Report(choose_form(as_json, as_csv, excel), COLUMNS, _for_people)
    route = f"{options.collection_path(collection)}/duplicates"
    if review and not sys.stdin.isatty():
        raise InvalidRequest("--review needs a terminal. Name the images to keep with --keep.")
    with connect(data, url, key) as (client, _):
        chosen = {naming.image_id(client, collection, name): name for name in keep or ()}
        job = run_job(client, "Comparing", route, variants=variants or None)
        groups = [group["images"] for group in client.results(job)]
        families = [family for group in groups for family in _families(group)]
        for image_id in chosen.keys() - {image["id"] for family in families for image in family}:
            raise InvalidRequest(f"{chosen[image_id]!r} has no copy. Nothing was deleted.")
        for family in families:
            _keep_only(family, [image for image in family if image["id"] in chosen])
        if review:
            _review(families)
        for number, group in enumerate(groups, 1):
            report.add({"images": group}, [_row(number, image) for image in group])
        report.show()

        spare = [image for family in families for image in family if not image["keep"]]
        if unread := job["result"]["unread"]:
            say(f"{counted(unread, 'file')} could not be read. The server's log names them.")
        if not groups:
            say("No duplicates.")
            raise typer.Exit(Exit.NO_MATCH)
        say(f"{counted(job['result']['images'], 'image')} in {counted(len(groups), 'group')}.")
        if delete and spare:
            if not yes:
                _confirm(spare, collection)
            _delete(client, route, families)
        elif spare:
            say(f"--delete would remove {counted(len(spare), 'image')} from {collection}.")


def _families(group: list[Row]) -> list[list[Row]]:
    """Each image that has copies, with those copies. A variant is no copy of the group's first."""
    families: dict[str, list[Row]] = {}
    for image in group:
        families.setdefault(image["copy_of"] or image["id"], []).append(image)
    return [family for family in families.values() if len(family) > 1]


def _keep_only(family: list[Row], kept: list[Row]) -> None:
    if not kept:
        return
    ids = {image["id"] for image in kept}
    for image in family:
        is_kept = image["id"] in ids
        if not (is_kept and image["keep"]):
            image["leads_by"] = ["chosen"] * is_kept
        image["keep"], image["copy_of"] = is_kept, None if is_kept else kept[0]["id"]


def _review(families: list[list[Row]]) -> None:
    for at, family in enumerate(families, 1):
        say(f"{at} of {len(families)}:")
        for number, image in enumerate(family, 1):
            facts = _for_people(_row(at, image))
            say(f"  {number}. {image['name']}  {facts['Size']}  {facts['Bytes']}  {facts['Note']}")
        numbers = {str(number): [image] for number, image in enumerate(family, 1)}
        choices = numbers | {"a": family, "r": []}
        proposed = next(number for number, [image] in numbers.items() if image["keep"])
        question = "Keep which (a: all of these, r: as proposed for the rest)"
        while (answer := typer.prompt(question, proposed, err=True)) not in choices:
            say(f"Give a number from 1 to {len(family)}, a or r.")
        if answer == "r":
            return
        _keep_only(family, choices[answer])


def _confirm(spare: list[Row], collection: str) -> None:
    size = sum(image["size_bytes"] for image in spare) / limits.MB
    say(
        f"{counted(len(spare), 'image')} ({size:,.1f} MB) will be deleted from {collection}, with "
        "their metadata. Your own files are not touched."
    )
    if not sys.stdin.isatty():
        raise InvalidRequest("Nothing was deleted. With no terminal to ask at, give --yes.")
    if not typer.confirm("Delete them for good?", err=True):
        raise InvalidRequest("Nothing was deleted.")


def _delete(client: Client, route: str, families: list[list[Row]]) -> None:
    images = {image["id"]: image for family in families for image in family}

    def version(image_id: str) -> Row:
        return {"id": image_id, "sha256": images[image_id]["sha256"]}

    removals = [
        {"delete": version(image_id), "keep": version(image["copy_of"])}
        for image_id, image in images.items()
        if not image["keep"]
    ]
    deleted = 0
    for start in range(0, len(removals), limits.MAX_RESULTS):
        body = {"removals": removals[start : start + limits.MAX_RESULTS]}
        outcome = client.send("POST", f"{route}/removals", {}, body=body).json()
        deleted += len(outcome["deleted"])
        for image_id in outcome["spared"]:
            say(f"{images[image_id]['name']} stays: it or the one to keep has changed meanwhile.")
    say(f"{counted(deleted, 'image')} deleted.")


def _row(group: int, image: Row) -> Row:
    return {
        "group": group,
        **{name: image[name] for name in COLUMNS[1:]},
        **{name: " ".join(image[name]) for name in ("changes", "leads_by")},
        **metadata_cells(image["metadata"]),
    }


def _for_people(row: Row) -> Row:
    relation = (row["relation"] or "").replace("_", " ")
    if row["changes"] and not row["keep"]:
        relation = "copy of a variant"
    elif row["changes"]:
        relation += ": " + row["changes"].replace(" ", ", ")
    reasons = ", ".join(REASONS[reason] for reason in row["leads_by"].split())
    return {
        "Group": row["group"] if row["relation"] is None else None,
        "Keep": "keep" if row["keep"] else None,
        "Image": row["name"],
        "Pages": row["pages"] if row["pages"] > 1 else None,
        "Size": f"{row['width']} x {row['height']}",
        "Bytes": f"{row['size_bytes']:,}",
        "Note": "; ".join(filter(None, (relation, reasons))),
    }
