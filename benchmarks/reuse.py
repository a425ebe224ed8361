"""Three hard collections: a woodcut reused across a book, a mark stored 300 times, shared parts.

SOURCES is as for `benchmarks.calibration`.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from app import synthetic
from app.synthetic.scenes import noise
from app.training.sets import on_every_core, shapes_of
from benchmarks.harness import print_table
from benchmarks.in_process import Searcher, artwork, photo, read_svgs

PAGE = 1000, 1400
PAGES, REUSES = 300, 50
COPIES, OTHERS = 300, 600


def printed(drawing: np.ndarray, side: int, seed: int) -> np.ndarray:
    """Another impression of a block: a little turned, more or less inked, chipped and specked."""
    rng = np.random.default_rng(seed)
    turn = cv2.getRotationMatrix2D((192, 192), rng.uniform(-3, 3), rng.uniform(0.96, 1.04))
    ink = cv2.warpAffine(1 - drawing[..., 0].astype(np.float32) / 255, turn, (384, 384))
    ink = cv2.GaussianBlur(cv2.resize(ink, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 1.2)
    pressure = (
        rng.uniform(0.3, 0.7) + 0.08 * noise(rng, side, side, 40) + 0.08 * noise(rng, side, side, 2)
    )
    is_black = (ink > pressure) & (noise(rng, side, side, 7) < 1.7)
    return (
        np.where(is_black, int(rng.uniform(0, 90)), 255)
        .astype(np.uint8)[..., None]
        .repeat(3, axis=2)
    )


def book_page(seed: int, woodcut: np.ndarray | None) -> np.ndarray:
    """Text under the book's heading; every other page also has its ornamental border."""
    rng = np.random.default_rng(seed)
    width, height = PAGE
    page = synthetic.text_page(seed, width, height)
    page[50:140, 70:-70] = cv2.resize(synthetic.text_page(0)[48:93, 50:480], (width - 140, 90))
    if seed % 2:
        tile = synthetic.mark(0, 50)
        page[:50] = page[-50:] = np.tile(tile, (1, width // 50, 1))
        page[:, :50] = page[:, -50:] = np.tile(tile, (height // 50, 1, 1))
    if woodcut is not None:
        side = int(np.sqrt(width * height / 20))
        left, top = rng.integers((60, 150), (width - 60 - side, height - 60 - side))
        page[top : top + side, left : left + side] = printed(woodcut, side, seed)
    return synthetic.wear(page, seed)


def every_reuse(drawings: list[str], seed: int) -> dict[str, float]:
    """Fifty pages carry the block that is asked for, and fifty more carry other blocks."""
    wanted = artwork(drawings[0])

    def page(number: int) -> np.ndarray:
        woodcut = (
            wanted
            if number < REUSES
            else artwork(drawings[number])
            if number < 2 * REUSES
            else None
        )
        return book_page(seed + number, woodcut)

    searcher = Searcher(
        on_every_core(lambda number: shapes_of(page(number)), range(PAGES))
    ).rebuild()
    query = shapes_of(synthetic.wear(printed(wanted, 300, seed + PAGES), seed), as_query=True)
    pages = [match.page for match in searcher.search(query, limit=100)]
    strangers = [shapes_of(book_page(seed + PAGES + number, None), True) for number in range(40)]
    return {
        "reuses found, of 50": sum(page < REUSES for page in pages),
        "other pages returned": sum(page >= REUSES for page in pages),
        "new pages with the heading or border that match, of 40": sum(
            map(bool, on_every_core(searcher.search, strangers))
        ),
    }


def many_copies(marks: list[str], seed: int) -> dict[str, float]:
    wanted = artwork(marks[0])
    others = on_every_core(lambda svg: shapes_of(artwork(svg)), marks[1 : OTHERS + 1])
    copies = on_every_core(
        lambda n: shapes_of(synthetic.disguise(wanted, seed + n)[0]), range(COPIES)
    )
    queries = on_every_core(
        lambda n: shapes_of(synthetic.disguise(artwork(marks[n + 1]), seed + n, 0.8)[0], True),
        range(200),
    )

    def found(searcher: Searcher) -> int:
        answers = on_every_core(searcher.search, queries)
        return sum(bool(matches) and matches[0].page == n for n, matches in enumerate(answers))

    crowded = Searcher(others + copies).rebuild()
    matches = crowded.search(shapes_of(wanted, as_query=True), limit=1000)
    return {
        "copies found, of 300": sum(match.page >= OTHERS for match in matches),
        "other marks found without the copies, of 200": found(Searcher(others).rebuild()),
        "other marks found beside the copies, of 200": found(crowded),
    }


def shared_parts(drawings: list[str], photos: list[Path]) -> dict[str, float]:
    """Unrelated pictures that all have one part: 200 stored, 200 asking."""
    watermark = cv2.resize(artwork(drawings[0]), (120, 120), interpolation=cv2.INTER_AREA)

    def watermarked(number: int) -> np.ndarray:
        picture = photo(photos[number])
        picture[-130:-10, -130:-10] |= 255 - watermark
        return synthetic.wear(picture, number)

    def badged(number: int, radius: int) -> np.ndarray:
        badge = np.full((384, 384, 3), 255, np.uint8)
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * (176 - radius) + 192
        cv2.fillConvexPoly(badge, corners, (0, 0, 0))
        cv2.polylines(badge, [corners], True, (0, 0, 0), 2 * radius, cv2.LINE_AA)
        badge[72:312, 72:312] |= 255 - cv2.resize(
            artwork(drawings[number + 1]), (240, 240), interpolation=cv2.INTER_AREA
        )
        return badge

    figures = {}
    for part, draw in (
        ("a circle", lambda number: badged(number, 176)),
        ("a rounded square", lambda number: badged(number, 60)),
        ("a watermark", watermarked),
    ):
        shapes = on_every_core(
            lambda n, draw=draw: shapes_of(draw(n), as_query=n >= 200), range(400)
        )
        searcher = Searcher(shapes[:200])
        for when in ("before", "after"):
            alarms = sum(map(bool, on_every_core(searcher.search, shapes[200:])))
            figures[f"false alarms with {part}, {when} a rebuild, of 200"] = alarms
            searcher.rebuild()
    figures["photos found by their watermark alone, of 200"] = len(
        searcher.search(shapes_of(watermark, True), limit=1000)
    )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    marks, drawings = (
        rng.permutation(np.array(read_svgs(arguments.sources / f"{kind}.json"), object)).tolist()
        for kind in ("marks", "drawings")
    )
    photos = sorted((arguments.sources / "photos").iterdir())
    seed = 10_000 * arguments.seed + 1
    figures = (
        every_reuse(drawings, seed) | many_copies(marks, seed) | shared_parts(drawings, photos)
    )
    print_table("", {"count": figures})


if __name__ == "__main__":
    main()
