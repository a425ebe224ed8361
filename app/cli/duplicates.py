"""`shapeseek duplicates`."""

import typer

from app.cli import options
from app.cli.jobs import run_job
from app.cli.matches import changes, nfa_text
from app.cli.output import (
    Exit,
    Report,
    Row,
    choose_form,
    counted,
    metadata_cells,
    say,
)

DUPLICATE_COLUMNS = (
    *("group", "name", "page", "width", "height", "size_bytes"),
    *("identical", "log10_nfa", "mirrored", "inverted", "id"),
)


def duplicates(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """List the groups of images that are the same picture."""
    from app.cli.connection import connect

    report = Report(choose_form(as_json, as_csv, excel), DUPLICATE_COLUMNS, _duplicate_for_people)
    route = f"{options.collection_path(collection)}/duplicates"
    with connect(data, url, key) as (client, _):
        job = run_job(client, "Comparing", route)
        for number, group in enumerate(client.results(job), 1):
            rows = [{"group": number, **image} for image in group["images"]]
            for row in rows:
                row |= metadata_cells(row.pop("metadata"))
            rows[0]["identical"] = None  # the others are described against this one
            report.add(group, rows)
        report.show()
        groups, images = job["result"]["groups"], job["result"]["images"]
        say(f"{images:,} images in {counted(groups, 'group')}." if groups else "No duplicates.")
    raise typer.Exit(Exit.OK if groups else Exit.NO_MATCH)


def _duplicate_for_people(row: Row) -> Row:
    return {
        "Group": row["group"] if row["identical"] is None else None,
        "Image": row["name"],
        "Page": row["page"] if row["page"] > 1 else None,
        "Size": f"{row['width']} x {row['height']}",
        "NFA": nfa_text(row["log10_nfa"]),
        "Note": "same bytes" if row["identical"] else changes(row),
    }
