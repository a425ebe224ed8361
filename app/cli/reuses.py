"""`shapeseek reuses`."""

from typing import Annotated

import typer

from app.cli import options
from app.cli.jobs import run_job
from app.cli.matches import BOX, nfa_text
from app.cli.output import Exit, Report, Row, choose_form, counted, metadata_cells, say
lazy from app.cli.connection import connect

COLUMNS = ("group", "name", "page", *BOX, "log10_nfa", "impression", "finding", "state", "id")
IMPRESSIONS = {"same_block": "same block as the first", "recut": "cut anew"}


def reuses(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    epsilon: Annotated[
        float | None,
        typer.Option(help="The false matches to expect in all.", show_default="0.01"),
    ] = None,
    filter: options.Filter = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """List the figures that occur in more than one place: woodcuts, ornaments, letterheads."""
    report = Report(choose_form(as_json, as_csv, excel), COLUMNS, _for_people)
    route = f"{options.collection_path(collection)}/reuses"
    with connect(data, url, key) as (client, _):
        job = run_job(client, "Looking", route, epsilon=epsilon, filter=options.one_filter(filter))
        for number, group in enumerate(client.results(job), 1):
            report.add(group, [_row(number, group, place) for place in group["places"]])
        report.show()
    summary = job["result"]
    figures, places = counted(summary["groups"], "figure"), counted(summary["places"], "place")
    say(f"{figures} in {places}." if summary["groups"] else "No figure recurs.")
    if summary["unread"]:
        say(f"{counted(summary['unread'], 'file')} could not be read. The server's log names them.")
    if summary["unread_pages"]:
        say(f"{counted(summary['unread_pages'], 'page')} left out, until they have been re-read.")
    if not summary["groups"]:
        raise typer.Exit(Exit.COULD_NOT_LOOK if summary["unread_pages"] else Exit.NO_MATCH)


def _row(number: int, group: Row, place: Row) -> Row:
    image = place["image"]
    return {
        "group": number,
        "name": image["name"],
        "id": image["id"],
        "finding": group["finding"],
        **{name: place[name] for name in ("page", "log10_nfa", "impression", "state")},
        **dict(zip(BOX, place["region"], strict=True)),
        **metadata_cells(image["metadata"]),
    }


def _for_people(row: Row) -> Row:
    return {
        "Figure": row["group"],
        "Image": row["name"],
        "Page": row["page"] if row["page"] > 1 else None,
        "Region": ",".join(str(row[name]) for name in BOX),
        "NFA": nfa_text(row["log10_nfa"]),
        "Note": IMPRESSIONS.get(row["impression"]),
        "Finding": row["state"] and f"{row['finding']}: {row['state']}",
    }
