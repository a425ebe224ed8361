import cv2
import numpy as np

from app import synthetic
from tests.service.samples import BLANK, mark, parts, side_by_side
from tests.serving import encoded


def duplicate_groups(collection, files):
    collection.run("/imports", files=parts(files))
    _, groups = collection.run("/duplicates")
    return [[image["name"] for image in group["images"]] for group in groups]


def test_duplicates_are_whole_pictures_in_any_guise(collection):
    pixels = synthetic.mark(2)
    copies = {
        "small": encoded(cv2.resize(pixels, (250, 250), interpolation=cv2.INTER_AREA)),
        "mirrored": encoded(pixels[:, ::-1]),
        "inverted": encoded(255 - pixels, format="JPEG"),
        "large": encoded(cv2.resize(pixels, (500, 500))),
    }
    others = {"shares a part": side_by_side(2, 3), "other": mark(4), "blank": BLANK, "void": BLANK}
    first, second = duplicate_groups(collection, copies | others)
    assert (first[0], set(first), second) == ("large", copies.keys(), ["blank", "void"])


def test_many_copies_make_one_group(collection):
    sized = {f"{side}": cv2.resize(synthetic.mark(2), (side, side)) for side in range(300, 340)}
    [group] = duplicate_groups(collection, {name: encoded(p) for name, p in sized.items()})
    assert len(group) == len(sized)


def test_a_chain_of_near_matches_does_not_join_its_ends(collection):
    def grid(erased):
        tiles = [
            synthetic.mark(100 + n, side=128) | np.uint8(255 * (n < erased)) for n in range(16)
        ]
        return encoded(np.vstack([np.hstack(tiles[row : row + 4]) for row in range(0, 16, 4)]))

    groups = duplicate_groups(collection, {f"{n}": grid(n) for n in range(11)})
    assert groups and not any({"0", "10"} <= set(group) for group in groups)
