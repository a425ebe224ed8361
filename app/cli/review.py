"""`shapeseek review`: the decisions on a screening. The page shows its pictures."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from app.cli import matches, options
from app.cli.findings import Note, State, show_findings
from app.cli.output import Report, Row, choose_form, counted, say, waiting
from app.errors import InvalidRequest
lazy from app.catalog.parameters import NAME_PATTERN, parse_region
lazy from app.cli.client import Json
lazy from app.cli.connection import connect

COLUMNS = (*matches.COLUMNS, "partial", "job", "hit", "decision", "decision_note")

Job = Annotated[str, typer.Argument(help="The screening's id, which `search` prints.")]
Jobs = Annotated[list[str], typer.Argument(help="The screening's ids, which `search` prints.")]
Hits = Annotated[list[str], typer.Argument(help="Their ids, as `show` prints them.")]

commands = typer.Typer(help="Confirm and reject the hits of a screening.", no_args_is_help=True)


def invitation(job_ids: Sequence[str]) -> str:
    return f"To decide on the hits: Jobs in the page, or shapeseek review show {' '.join(job_ids)}"


@commands.command()
def show(
    jobs: Jobs,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """List the hits with their decisions."""
    shown = set()

    def for_people(row: Row) -> Row:
        """A CSV has a row for each place of a hit, and a table only for the first."""
        if "hit" not in row or (row["job"], row["hit"]) in shown:
            return {}
        shown.add((row["job"], row["hit"]))
        return _for_people(row, with_job=len(jobs) > 1)

    report = Report(choose_form(as_json, as_csv, excel), COLUMNS, for_people)
    counts: Counter[str] = Counter()
    unsearched = 0
    with connect(data, url, key) as (client, _):
        for job in jobs:
            record = client.get(_route(job))
            given = (record["given"] or {}).get("parameters", {})
            used: Row = {
                "options": matches.options_text({"collection": record["collection"]} | given)
            }
            used["partial"] = record["state"] != "done"
            if used["partial"]:
                say(f"The job {job} is {record['state']}, so this is not all.")
            for query in client.items(f"{_route(job)}/review"):
                counts.update(hit["state"] for hit in query["hits"])
                unsearched += query["status"] not in ("matched", "no_match", "skipped")
                report.add(query, [row | used for row in _rows(job, query)])
    report.show()
    states = "".join(f", {count:,} {state}" for state, count in sorted(counts.items()))
    say(f"{counted(counts.total(), 'hit')}{states}.")
    if unsearched:
        say(f"{counted(unsearched, 'file')} could not be searched. --csv says why.")


@commands.command()
def mark(
    job: Job,
    hits: Hits,
    state: State | None = None,
    note: Note = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Confirm or reject hits, or give them a note."""
    if state is None and note is None:
        raise InvalidRequest("Give --state or --note.")
    with connect(data, url, key) as (client, _):
        for hit in hits:
            verdict = {"state": state, "note": note}
            marked = client.send("PATCH", _route(job, "hits", hit), {}, body=verdict).json()
            say(f"{hit}, {marked['match']['image']['name']}: {marked['state']}.")


@commands.command()
def example(
    job: Job,
    hits: Hits,
    region: Annotated[
        str | None,
        typer.Option(
            metavar="X,Y,WIDTH,HEIGHT", help="Of the photo.", show_default="the mark's box"
        ),
    ] = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Add the crops of confirmed hits to the collection, as further examples of their marks."""
    body = {"region": parse_region(region) if region else None}
    with connect(data, url, key) as (client, _):
        for hit in hits:
            added = client.send("POST", _route(job, "hits", hit, "example"), {}, body=body)
            image, was = added.json(), "added" if added.status_code == 201 else "there already"
            say(f"{image['name']}: {was}. {image['warning'] or ''}".strip())


@commands.command()
def keep(
    jobs: Jobs,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="One finding for each value of a metadata key."),
    ] = None,
    state: Annotated[
        list[str] | None,
        typer.Option(
            metavar="proposed|confirmed|rejected",
            help="Only such hits. It can be repeated.",
            show_default="all",
        ),
    ] = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Keep the hits as findings, one for each mark. They outlive the job."""
    body: Json = {"group_by": group_by} | ({"states": state} if state else {})
    kept: dict[int, Json] = {}
    with connect(data, url, key) as (client, _), waiting("Keeping"):
        for job in jobs:
            answer = client.send("POST", _route(job, "findings"), {}, body=body).json()
            kept |= {finding["id"]: finding for finding in answer["items"]}
    show_findings(list(kept.values()), as_json)


@commands.command()
def forget_photos(
    jobs: Jobs, data: options.Data = None, url: options.Url = None, key: options.Key = None
) -> None:
    """Delete the photos that a screening kept. Its results and decisions stay."""
    with connect(data, url, key) as (client, _):
        for job in jobs:
            client.send("DELETE", _route(job, "photos"), {})
    say("The photos are deleted.")


def _route(*parts: str) -> str:
    for part in parts:
        if not re.fullmatch(NAME_PATTERN, part):
            raise InvalidRequest(f"{part!r} is not the id of a job or of a hit.")
    return "/".join(["/v1/jobs", *parts])


def _rows(job: str, query: Json) -> Iterator[Row]:
    """Those of a search, each with its decision."""
    if all(hit["kind"] != "match" for hit in query["hits"]):
        yield {
            "query": query["name"],
            "outcome": query["status"],
            "note": query["note"],
            "job": job,
        }
    for hit in query["hits"]:
        outcome = query["status"] if hit["kind"] == "match" else hit["kind"]
        answer = {"outcome": outcome, "truncated": query["truncated"], "note": None}
        answer |= {"matches": [hit["match"]], "shared_parts": []}
        decision = {"decision": hit["state"], "decision_note": hit["note"]}
        for row in matches.rows_of(matches.as_result(query["name"], answer)):
            yield row | {"job": job, "hit": hit["id"], **decision}


def _for_people(row: Row, with_job: bool) -> Row:
    return {
        "Job": row["job"] if with_job else None,
        "Hit": row["hit"],
        "Query": row["query"],
        "Image": row["image"],
        "NFA": matches.nfa_text(row["log10_nfa"]),
        "Kind": None if row["outcome"] == "matched" else row["outcome"].replace("_", " "),
        "Decision": row["decision"],
        "Note": row["decision_note"],
    }
