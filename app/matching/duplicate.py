"""Whether a match shows that two pages are the same picture, whole."""

from app.matching.overlay import Overlay

CLUTTERED = 0.15  # with this share of broken lines on both sides, the two are like photos
FILLS, SAME_COVERAGE = 0.5, 0.12
# Pairs are for the less and the better explained of the two pictures.
PHOTO_EXPLAINED, FILLING_PHOTO_EXPLAINED = (0.7, 0.8), (0.4, 0.5)
DRAWING_EXPLAINED = 0.77, 0.85
BLURRED_PX = 10.0, 6.0  # a smaller copy may lose this much over its side
MAX_BENDING, BENDING_PX = 0.0025, 0.15  # a share of the side, and what resampling adds
MAX_CONFLICT, CONFLICTING_PX = 0.04, 5.0


def is_duplicate(laid: Overlay, coverages: tuple[float, float], sides_px: list[float]) -> bool:
    """Coverages and sides are those of what agrees, in each page."""
    traits, (smaller, larger) = laid.traits, sorted(max(side, 32) for side in sides_px)
    less, more = sorted([laid.query_explained, laid.image_explained])
    if traits.both_cluttered > CLUTTERED:
        # A photo's faint lines differ between copies, so there the extent of the match decides.
        fills = min(coverages) >= FILLS and abs(coverages[0] - coverages[1]) <= SAME_COVERAGE
        least = FILLING_PHOTO_EXPLAINED if fills else PHOTO_EXPLAINED
        return less >= least[0] and more >= least[1]
    blur = 1 / smaller - 1 / larger
    # Two designs of one letter or ring agree too, but only once one of them is bent.
    return (
        traits.bending <= MAX_BENDING + BENDING_PX / smaller
        and traits.conflict <= MAX_CONFLICT + CONFLICTING_PX * blur
        and less >= DRAWING_EXPLAINED[0] - BLURRED_PX[0] * blur
        and more >= DRAWING_EXPLAINED[1] - BLURRED_PX[1] * blur
    )
