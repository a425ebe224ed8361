"""The search for duplicates. `app.matching.grouping` decides; this reads and reports."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app import matching
from app.catalog.duplicate_models import Duplicate, DuplicateGroup
from app.imaging.pictures import frame_to_page
from app.matching.differences.changes import without_perspective
from app.matching.differences.planes import Box
from app.matching.differences.sameness import WHOLE
from app.matching.grouping.duplicates import Copies, group_copies, sketch_files
from app.matching.grouping.library import PageOf
from app.matching.grouping.variants import Link, Variant, group_variants
from app.storage.images import ImageRow
from workers.library import StoredLibrary, images_of
from workers.run import Run

# The contours only propose, so their search is short and lenient.
EPSILON, LIMIT, QUERY_ELEMENTS = 10.0, 6, 400


def find_duplicates(run: Run) -> None:
    if run.job.result is not None:  # recorded just before a crash
        return
    by_content = defaultdict(list)
    for row in images_of(run):
        by_content[row.sha256].append(row)
    files = list(by_content.values())
    library = StoredLibrary(run, [rows[0] for rows in files])

    with_variants = run.task.get("variants", False)
    share = 0.25 if with_variants else 1
    sketched = sketch_files(library, until=0.5 * share)
    copies = {group.leader: group for group in group_copies(library, sketched, until=share)}
    variants: dict[int, list[Variant]] = {}
    if with_variants:
        fullest = sorted(
            copies, key=lambda file: _fullness(library.rows[file], copies[file]), reverse=True
        )
        by_contours = _contour_search(run, library, fullest)
        variants = group_variants(library, sketched, fullest, by_contours, until=(0.7, 0.9, 1))

    placed = {variant.link.page.file for found in variants.values() for variant in found}
    groups = []
    for first in copies.keys() - placed:
        if copies[first].members or len(files[first]) > 1 or first in variants:
            members = list(_members(files, copies[first], None))
            for variant in variants.get(first, ()):
                members += _members(files, copies[variant.link.page.file], variant)
            groups.append(DuplicateGroup(images=members))
    groups.sort(key=lambda group: (-len(group.images), group.images[0].name))
    spare = [image for group in groups for image in group.images if not image.keep]
    run.summary = {
        "groups": len(groups),
        "images": sum(len(group.images) for group in groups),
        "copies": len(spare),
        "copies_bytes": sum(image.size_bytes for image in spare),
        "unread": len(library.unread),
    }
    with run.catalog.database.write() as connection:
        run.record(connection, groups)


def _fullness(row: ImageRow, copies: Copies) -> tuple[int, ...]:
    """Which of some variants is likeliest to be their source."""
    width, height = row.page_sizes[0]
    return len(row.page_sizes), width * height, row.media_type != "image/jpeg", len(copies.members)


def _contour_search(
    run: Run, library: StoredLibrary, files: list[int]
) -> Callable[[PageOf], Iterator[Link]]:
    collection = run.current_collection()
    corpus = run.catalog.corpora.open(collection)
    _, background = run.catalog.corpora.background(collection)
    keys = library.page_keys(files)
    pages = {key: page for page, key in keys.items()}
    # Or a picture's copies would take the places of its variants.
    corpus = replace(corpus, allowed=np.array(sorted(pages), np.int64))

    def search(page: PageOf) -> Iterator[Link]:
        shapes = corpus.shapes([keys[page]]).get(keys[page]) if page in keys else None
        if not shapes:
            return
        place = keys[page], shapes.window
        options = matching.Options(EPSILON, LIMIT, asked_place=place, batch_pages=LIMIT)
        ranking = matching.search(shapes.as_query(QUERY_ELEMENTS), corpus, background, options)
        for match in ranking.matches:
            best = match.instances[0]
            if (affine := without_perspective(best.homography, best.query_outline)) is not None:
                yield Link(page, pages[match.page], affine)

    return search


def _members(
    files: Sequence[list[ImageRow]], copies: Copies, variant: Variant | None
) -> Iterator[Duplicate]:
    """A leader and its copies. Without `variant`, that leader is the group's first."""
    leader = files[copies.leader][0]
    reasons = list(dict.fromkeys(found.reason for found in copies.members.values()))
    if len(reasons) > 1 and "equal" in reasons:
        reasons.remove("equal")
    elif not reasons and len(files[copies.leader]) > 1:
        reasons = ["equal"]
    changes = variant.changes if variant else []
    page = variant.link.page.number if variant else 1
    for file in copies.leader, *copies.members:
        for row in files[file]:
            relation: Any = "same_file" if file == copies.leader else "same_picture"
            relation = "variant" if variant else None if row is leader else relation
            if row is leader:
                homography = variant.link.homography if variant else None
            else:
                frame = copies.members[file].frame if file in copies.members else WHOLE
                homography = _onto(row.page_sizes[page - 1], leader.page_sizes[page - 1], frame)
            yield Duplicate(
                **row._asdict(),
                relation=relation,
                keep=row is leader,
                copy_of=None if row is leader else leader.id,
                changes=changes,
                leads_by=reasons if row is leader else [],
                pages=len(row.page_sizes),
                page=page,
                first_page=variant.link.other.number if variant else 1,
                homography=None if homography is None else homography.round(7).tolist(),
                width=row.page_sizes[page - 1][0],
                height=row.page_sizes[page - 1][1],
                identical=relation == "same_file",
                mirrored="mirrored" in changes,
                inverted="inverted" in changes,
            )


def _onto(size: tuple[int, int], leader_size: tuple[int, int], frame: Box) -> np.ndarray:
    """From a copy's page to its leader's, which lies at `frame` in it."""
    low, high = np.reshape(frame, (2, 2)) * size
    return np.linalg.inv(frame_to_page((*low, *(high - low)), leader_size))
