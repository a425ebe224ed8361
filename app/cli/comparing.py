"""`shapeseek compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.matches import as_result, present
from app.cli.output import choose_form, counted, say, waiting
from app.errors import InvalidRequest
lazy from app.cli.connection import connect

REGIONS_IN_A_REMARK = 8

Image = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]


def compare(
    a: Image,
    b: Image,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE.png", help="Save both with the matched curves, and an overlay."),
    ] = None,
    differences: Annotated[
        bool,
        typer.Option("--differences", help="Mark in the picture what differs, not the curves."),
    ] = False,
    a_page: options.Page = None,
    a_region: options.Region = None,
    b_page: options.Page = None,
    b_region: options.Region = None,
    collection: Annotated[
        str | None,
        typer.Option(
            "--collection", "-c", help="Whose background to use.", show_default="the built-in one"
        ),
    ] = None,
    epsilon: options.Epsilon = None,
    mirror: options.Mirror = True,
    verdict: options.Verdict = None,
    data: options.Data = None,
    url: options.Url = None,
    key: options.Key = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    excel: options.Excel = False,
) -> None:
    """Say whether two files share a shape, where, and what differs. Nothing is stored."""
    form = choose_form(as_json, as_csv, excel)
    if picture and picture.exists() and (picture.samefile(a) or picture.samefile(b)):
        raise InvalidRequest(f"--picture would overwrite {picture}, which is being compared.")
    wanted: dict[str, Any] = {"collection": collection, "epsilon": epsilon}
    wanted |= {"a_page": a_page, "a_region": a_region, "b_page": b_page, "b_region": b_region}
    wanted |= {"mirror": mirror, "verdict": verdict}
    with (
        a.open("rb") as first,
        b.open("rb") as second,
        connect(data, url, key, without_folder="fail" if collection else "borrow") as (client, _),
    ):
        files = {"a": ("a", first), "b": (typer.format_filename(b), second)}
        with waiting("Comparing"):
            answer = client.post("/v1/compare", files, **wanted)
            if picture:
                wanted["differences"] = differences
                picture.write_bytes(
                    client.send("POST", "/v1/compare/picture", wanted, files).content
                )
        code = present([as_result(str(a), answer)], form, is_batch=False)
        for match in answer["matches"]:
            where = f"Page {match['query_page']} and page {match['page']}: "
            say(where * (len(answer["matches"]) > 1) + _differences_text(match["differences"]))
        raise typer.Exit(code)


def _differences_text(regions: list[list[int]]) -> str:
    if not regions:
        return "No differences where the two overlap."
    listed = "; ".join(",".join(map(str, region)) for region in regions[:REGIONS_IN_A_REMARK])
    more = "; ..." * (len(regions) > REGIONS_IN_A_REMARK)
    return f"{counted(len(regions), 'difference')}, at {listed}{more}"
