"""What to say after a search that found nothing: what came nearest, and what to try."""

import math
from contextlib import suppress
from typing import Any

from app.cli.matches import BOX, SHARED_PART, nfa_text, rows_of
from app.cli.output import say
from app.errors import ShapeseekError
lazy from app.cli.client import Client

SHOWN = 3
DEFAULT_EPSILON, LOOSER = 0.01, 100


def explain_empty(
    client: Client,
    collection: str,
    upload: dict[str, Any] | None,
    image_id: str | None,
    wanted: dict[str, Any],
) -> None:
    """The answer has been given, so a failure here must not turn it into an error."""
    with suppress(ShapeseekError):
        epsilon = wanted["epsilon"] or DEFAULT_EPSILON
        looser = wanted | {"epsilon": LOOSER * epsilon}
        answer = client.post(
            f"/v1/collections/{collection}/search", upload, image_id=image_id, **looser
        )
        boxes = _say_near_misses(answer, epsilon)
        if wanted["region"]:
            return
        stored = {"image_id": image_id, "collection": collection} if image_id else {}
        figures = client.post("/v1/figures", upload, page=wanted["page"], **stored)["regions"]
        regions = [",".join(map(str, box)) for box in (figures or boxes)[:SHOWN]]
        say("A match must explain most of a picture. To search with a part of this one, add")
        say(f"  --region {'  or  --region '.join(regions or ['X,Y,WIDTH,HEIGHT'])}")


def _say_near_misses(answer: dict[str, Any], epsilon: float) -> list[list[int]]:
    """Gives their boxes in the query."""
    rows = rows_of({"name": "", "status": answer["outcome"], "answer": answer})
    found = [row for row in rows if row["outcome"] in ("matched", SHARED_PART)]
    missed = [row for row in found if row["log10_nfa"] > math.log10(epsilon)][:SHOWN]
    boxes = [[row[f"query_{name}"] for name in BOX] for row in missed]
    if missed:
        say("Near misses, which chance could give:")
    for row, box in zip(missed, boxes, strict=True):
        where = ",".join(map(str, box))
        say(f"  {_page(row['image'], row['page'])}: NFA {nfa_text(row['log10_nfa'])}, at {where}")
    if not missed and answer["similar"]:
        nearest = (_page(e["image"]["name"], e["page"]) for e in answer["similar"][:SHOWN])
        say(f"Nearest, but not tested or not alike enough: {'; '.join(nearest)}")
    return boxes


def _page(name: str, page: int) -> str:
    return f"{name}, page {page}" if page > 1 else name
