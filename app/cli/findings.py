"""`shapeseek findings`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import naming, options
from app.cli.matches import nfa_text
from app.cli.output import counted, say, show_table, waiting, write
from app.errors import Conflict, InvalidRequest, NotFound, ShapeseekError
lazy from app.catalog.findings.boxes import bounds_of
lazy from app.catalog.parameters import parse_region
lazy from app.cli.client import Client, Json
lazy from app.cli.connection import connect

FORMAT_OF_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".json": "annotations",
    ".jsonld": "annotations",
}

State = Literal["proposed", "confirmed", "rejected"]
Finding = Annotated[str, typer.Argument(help="Its name or its id.")]
Places = Annotated[list[int], typer.Argument(help="Their ids, as `show` prints them.")]
Note = Annotated[str | None, typer.Option(help="Free text.")]

commands = typer.Typer(
    help="Keep sets of places, decide on them, and export them.", no_args_is_help=True
)


class Findings:
    def __init__(self, client: Client, route: str) -> None:
        self.client = client
        self.route = route  # of the collection

    def all(self) -> list[Json]:
        return list(self.client.items(f"{self.route}/findings"))

    def id_of(self, wanted: str) -> int:
        fitting = [
            found["id"] for found in self.all() if wanted in (found["name"], str(found["id"]))
        ]
        if not fitting:
            raise NotFound(f"There is no finding {wanted!r}. `shapeseek findings list` has them.")
        if len(fitting) > 1 and wanted not in map(str, fitting):
            ids = ", ".join(map(str, fitting))
            raise Conflict(f"Several findings are named {wanted!r}. Give one of the ids {ids}.")
        return fitting[0] if len(fitting) == 1 else int(wanted)

    def send(self, method: str, path: str = "", **body: Any) -> Any:
        response = self.client.send(method, f"{self.route}/findings{path}", {}, body=body or None)
        return response.json() if response.content else None


@contextmanager
def _open(
    collection: str, data: Path | None, url: str | None, key: str | None
) -> Iterator[Findings]:
    route = options.collection_path(collection)
    with connect(data, url, key) as (client, _):
        yield Findings(client, route)


@commands.command("list")
def list_findings(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """List a collection's findings."""
    with _open(collection, data, url, key) as findings:
        show_findings(findings.all(), as_json)


@commands.command()
def show(
    finding: Finding,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """List the places of a finding."""
    with _open(collection, data, url, key) as findings:
        _show_places(findings.send("GET", f"/{findings.id_of(finding)}"), as_json)


@commands.command()
def add(
    finding: Annotated[str, typer.Argument(help="Its name or its id. A new name makes a finding.")],
    answer: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(
            "--from", metavar="FILE", help="What `search --json` or `reuses --json` printed, or -."
        ),
    ] = None,
    group: Annotated[int | None, typer.Option(min=1, help="Which group of reuses, from 1.")] = None,
    image_id: Annotated[str | None, typer.Option(help="A stored image, by its id or name.")] = None,
    photo: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A file. Only its crop is kept."),
    ] = None,
    page: Annotated[int, typer.Option(help="Of the image or the photo.")] = 1,
    region: options.Region = None,
    state: State = "proposed",
    note: Note = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Add places to a finding, or make one of them."""
    if not (answer or image_id or photo) or (image_id and photo):
        raise InvalidRequest("Give --from, or one of --image-id and --photo, or both.")
    places = _places_in(answer.read(), group) if answer else []
    if not (places or image_id or photo):
        raise InvalidRequest("That search found nothing, so there is no place to add.")
    box = parse_region(region) if region else None
    verdict = {"state": state, "note": note or ""}
    with _open(collection, data, url, key) as findings:
        if image_id:
            image_id = naming.image_id(findings.client, collection, image_id)
            places.insert(0, {"image_id": image_id, "page": page, "region": box})
        places = [place | verdict for place in places]
        try:
            known = findings.id_of(finding)
        except NotFound:
            known = None
        if known:
            kept = findings.send("POST", f"/{known}/places", places=places)
        else:
            kept = findings.send("POST", name=finding, places=places)
        if photo:
            file = {"file": (typer.format_filename(photo.name), photo.read_bytes())}
            route = f"{findings.route}/findings/{kept['id']}/photos"
            try:
                kept = findings.client.post(route, file, page=page, region=region, **verdict)
            except ShapeseekError:
                if not known:
                    findings.send("DELETE", f"/{kept['id']}")
                raise
        _show_places(kept, as_json)


@commands.command()
def mark(
    finding: Finding,
    places: Places,
    state: State | None = None,
    note: Note = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Confirm or reject places, or give them a note."""
    if state is None and note is None:
        raise InvalidRequest("Give --state or --note.")
    with _open(collection, data, url, key) as findings:
        _on_each(findings, finding, places, as_json, "PATCH", state=state, note=note)


@commands.command()
def remove(
    finding: Finding,
    places: Places,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Take places out of a finding. Unlike rejected ones, they can be proposed again."""
    with _open(collection, data, url, key) as findings:
        _on_each(findings, finding, places, as_json, "DELETE")


@commands.command()
def edit(
    finding: Finding,
    name: str | None = None,
    note: Note = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Rename a finding, or give it a note."""
    with _open(collection, data, url, key) as findings:
        edited = findings.send("PATCH", f"/{findings.id_of(finding)}", name=name, note=note)
        _show_places(edited, as_json)


@commands.command()
def merge(
    into: Finding,
    others: Annotated[list[str], typer.Argument(help="Their names or ids.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Move the places and notes of other findings into the first, and delete those."""
    with _open(collection, data, url, key) as findings:
        first, *rest = map(findings.id_of, [into, *others])
        _show_places(findings.send("POST", f"/{first}/merge", findings=rest), as_json)


@commands.command()
def split(
    finding: Finding,
    places: Places,
    name: Annotated[str, typer.Option(help="Of the new finding.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Move places into a new finding."""
    with _open(collection, data, url, key) as findings:
        new = findings.send("POST", f"/{findings.id_of(finding)}/split", name=name, places=places)
        _show_places(new, as_json)


@commands.command()
def delete(
    finding: Finding,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Delete a finding, with its notes and decisions. Its images stay."""
    with _open(collection, data, url, key) as findings:
        findings.send("DELETE", f"/{findings.id_of(finding)}")
        say(f"Deleted {finding}.")


@commands.command()
def export(
    chosen: Annotated[
        list[str] | None, typer.Argument(metavar="[FINDINGS]...", help="By default, all.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, show_default="stdout")
    ] = None,
    format: Annotated[
        Literal["csv", "annotations", "html"] | None,
        typer.Option(show_default="by the output's .html or .json, or else csv"),
    ] = None,
    state: Annotated[
        list[str] | None,
        typer.Option(
            metavar="proposed|confirmed|rejected",
            help="Only such places. It can be repeated.",
            show_default="all in a CSV, and all but rejected in the others",
        ),
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Write findings as CSV, as W3C Web Annotations, or as an HTML report."""
    form = format or FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "csv")
    with _open(collection, data, url, key) as findings, waiting("Exporting"):
        wanted = {"format": form, "state": state, "finding": [*map(findings.id_of, chosen or ())]}
        content = findings.client.send("GET", f"{findings.route}/findings/export", wanted).content
    if output:
        output.write_bytes(content)
    else:
        write(content.decode("utf-8-sig"))


def show_findings(findings: Sequence[Json], as_json: bool) -> None:
    if as_json:
        return write(json.dumps(findings) + "\n")
    show_table(
        [
            {"Id": finding["id"], "Finding": finding["name"]}
            | {state.capitalize(): count for state, count in finding["counts"].items()}
            | {"Note": finding["note"]}
            for finding in findings
        ]
    )
    say(f"{counted(len(findings), 'finding')}.")


def _show_places(finding: Json, as_json: bool) -> None:
    if as_json:
        return write(json.dumps(finding) + "\n")
    show_table(
        [
            {
                "Place": place["id"],
                "Image": place["name"] + " (file replaced)" * place["file_changed"],
                "Page": place["page"] if place["page"] > 1 else None,
                "Region": ",".join(map(str, place["region"])),
                "NFA": nfa_text(place["log10_nfa"]),
                "State": place["state"],
                "Note": place["note"],
            }
            for place in finding["places"]
        ]
    )
    places = counted(len(finding["places"]), "place")
    say(f"Finding {finding['id']}, {finding['name']}: {places}. {finding['note']}".strip())


def _on_each(
    findings: Findings, finding: str, places: list[int], as_json: bool, method: str, **body: Any
) -> None:
    """Nothing changes if one of the places is mistyped."""
    path = f"/{findings.id_of(finding)}"
    held = {place["id"] for place in findings.send("GET", path)["places"]}
    if strangers := set(places) - held:
        raise NotFound(f"There is no place {min(strangers)} in the finding {finding!r}.")
    for place in dict.fromkeys(places):
        findings.send(method, f"{path}/places/{place}", **body)
    _show_places(findings.send("GET", path), as_json)


def _places_in(printed: bytes, group: int | None) -> list[Json]:
    try:
        answer = json.loads(printed)
        if isinstance(answer, list):
            groups = [entry["places"] for entry in answer]
            if not group or group > len(groups):
                raise InvalidRequest(
                    f"The file has {counted(len(groups), 'group')}. Give a --group."
                )
            found = [(place, place, place["region"]) for place in groups[group - 1]]
        else:
            found = [
                (entry, place, bounds_of(place["image_outline"]))
                for match in (*answer["matches"], *answer["shared_parts"])
                for entry in (match, *match.get("same_group", ()))
                for place in (entry, *entry["other_instances"])
            ]
        return [
            {"image_id": entry["image"]["id"], "region": region}
            | {name: place[name] for name in ("page", "log10_nfa")}
            for entry, place, region in found
        ]
    except ValueError, KeyError, TypeError:
        raise InvalidRequest(
            "--from takes the --json of `reuses`, or of a `search` with one query. "
            "For a folder's, use `shapeseek review keep`."
        ) from None
