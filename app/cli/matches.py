"""Answers as rows: one for each place that matched, and one for a query that has none."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from app.cli.output import Exit, Form, Report, Row, counted, metadata_cells, say, show_table, write

BOX = ("x", "y", "width", "height")
COLUMNS = (
    *("query", "query_page", "outcome", "image", "page", "log10_nfa", "dissimilarity"),
    *(f"{side}_{name}" for side in ("query", "image") for name in BOX),
    *("mirrored", "inverted", "image_id", "note", "relation", "options"),
)
OUTCOMES = {
    "matched": "matched",
    "no_match": "no match",
    "not_verified": "look-alikes only, not tested",
    "no_shapes_in_query": "no shapes in the query",
    "empty_collection": "no shapes to search among",
    "filtered_out": "not searched, since no image passes the filter",
    "incomplete": "no match so far, but some pages are still being re-read",
    "skipped": "skipped",
    "failed": "failed",
}
RELATIONS = {
    "same_file": "the same file",
    "whole": "the whole picture",
    "query_in_image": "query in image",
    "image_in_query": "image in query",
    "overlap": "they overlap",
}
SHARED_PART = "shared_part"  # in place of the outcome, on such a row
TRUNCATED = "More may match: raise --limit."


def present(
    results: Iterable[dict[str, Any]],
    form: Form,
    is_batch: bool,
    asked: Mapping[str, Any] | None = None,
) -> Exit:
    """Prints results in the form of a batch search's, and gives the exit code for them."""
    # What is left at its default goes without saying.
    chosen = {name: v for name, v in (asked or {}).items() if v is not None and v is not True}
    group_by, used = chosen.get("group_by"), options_text(chosen)

    def for_people(row: Row) -> Row:
        return _for_people(row, is_batch, group_by) if is_batch or "image" in row else {}

    shared_parts: list[Row] = []  # a table has them under a heading of their own
    report = Report(form, COLUMNS, for_people)
    counts: Counter[str] = Counter()
    namesakes: Counter[str] = Counter()
    truncated, note = False, None
    for result in results:
        counts[result["status"]] += 1
        name = result["name"]
        if region := result.get("region"):
            name += f" page {result['page']}" * (result["page"] > 1)
            name += f" [{','.join(f'{number:g}' for number in region)}]"
        namesakes[name] += 1  # two zips from one camera hold the same names
        common = {"options": used, "query": name + f" ({namesakes[name]})" * (namesakes[name] > 1)}
        truncated |= result["status"] == "matched" and result["answer"]["truncated"]
        rows = [row | common for row in rows_of(result)]
        if form == "table":
            shared_parts += [for_people(row) for row in rows if row["outcome"] == SHARED_PART]
            rows = [row for row in rows if row["outcome"] != SHARED_PART]
        report.add(result if is_batch else result["answer"], rows)
        note = note or (result.get("answer") or {}).get("note")
    report.show(as_list=is_batch)
    if shared_parts:
        write("\n" * bool(is_batch or counts["matched"]) + "Shared parts, which are no matches:\n")
        show_table(shared_parts)

    if is_batch:
        parts = ", ".join(f"{counts[s]:,} {words}" for s, words in OUTCOMES.items() if counts[s])
        say(f"{counted(counts.total(), 'file')}: {parts or 'nothing to search with'}.")
    elif not counts["matched"]:
        say(f"{OUTCOMES[next(iter(counts))].capitalize()}.")
    if note:
        say(note)
    if chosen.keys() - {"collection"}:
        say(f"Options: {used}")
    if truncated:
        say(TRUNCATED)

    if counts["failed"] or counts["skipped"] == counts.total():
        return Exit.ERROR
    if counts["matched"] or counts["not_verified"]:
        return Exit.OK
    looked_everywhere = counts["no_match"] + counts["skipped"] == counts.total()
    return Exit.NO_MATCH if looked_everywhere else Exit.COULD_NOT_LOOK


def options_text(options: Mapping[str, Any]) -> str:
    return "; ".join(f"{name}={'false' if v is False else v}" for name, v in options.items())


def as_result(name: str, answer: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "status": answer["outcome"], "answer": answer}


def nfa_text(log10_nfa: float | None) -> str:
    """From the logarithm, since the number itself may be too small for a float."""
    if log10_nfa is None:
        return ""
    if log10_nfa >= -4:
        return f"{10**log10_nfa:.2g}"
    exponent = math.floor(log10_nfa - math.log10(0.95))
    return f"{10 ** (log10_nfa - exponent):.0f}e{exponent}"


def changes(row: Row) -> str:
    return ", ".join(change for change in ("mirrored", "inverted") if row.get(change))


def rows_of(result: dict[str, Any]) -> Iterator[Row]:
    start, answer = {"query": result["name"], "outcome": result["status"]}, result.get("answer")
    if answer is None:
        yield start | {"note": result["error"]["detail"]}
        return
    entries = answer["similar" if answer["outcome"] == "not_verified" else "matches"]
    if not entries:
        yield start | {"note": answer["note"]}
    is_cut = answer["matches"] and answer["truncated"]
    yield from _places(start | {"note": TRUNCATED if is_cut else None}, entries)
    yield from _places(start | {"outcome": SHARED_PART}, answer["shared_parts"])


def _places(start: Row, entries: list[dict[str, Any]]) -> Iterator[Row]:
    for entry in (each for best in entries for each in (best, *best.get("same_group", ()))):
        image = entry["image"]
        for place in (entry, *entry.get("other_instances", ())):
            yield {
                **start,
                **{name: place[name] for name in COLUMNS if name in place},
                **_box("query", place.get("query_outline")),
                **_box("image", place.get("image_outline")),
                "image": image["name"],
                "image_id": image["id"],
                **metadata_cells(image["metadata"]),
            }


def _box(side: str, outline: list[list[float]] | None) -> Row:
    if not outline:
        return {}
    xs, ys = zip(*outline, strict=True)
    box = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    return {f"{side}_{name}": round(value) for name, value in zip(BOX, box, strict=True)}


def _for_people(row: Row, is_batch: bool, group_by: str | None) -> Row:
    def place(side: str) -> str:
        return ",".join(str(row[f"{side}_{name}"]) for name in BOX if f"{side}_{name}" in row)

    query_page = f"page {row['query_page']}: " if row.get("query_page", 1) > 1 else ""
    dissimilarity = row.get("dissimilarity")
    return {
        "Query": row["query"] if is_batch else None,
        **({f"By {group_by}": row.get(f"metadata.{group_by}")} if group_by else {}),
        "Image": row.get("image"),
        "Page": row.get("page"),
        "Relation": RELATIONS.get(row.get("relation", "")),
        "NFA": nfa_text(row.get("log10_nfa")),
        "Dissimilarity": None if dissimilarity is None else f"{dissimilarity:.3f}",
        "In the query": query_page + place("query"),
        "In the image": place("image"),
        "Note": changes(row) if "image" in row else row.get("note") or OUTCOMES[row["outcome"]],
    }
