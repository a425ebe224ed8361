"""Families of unrelated pictures that all have one part, such as a watermark, a badge or a heading.

Each kind draws its part, and returns what draws a member.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from app import synthetic
from app.synthetic.disguises import bend
from app.synthetic.marks import fill, primitive
from app.training.artwork import LETTERS, artwork, typeface, typeset

Rng = np.random.Generator
Member = Callable[[Rng, np.ndarray], np.ndarray]  # it may draw on the photo that it is given


def family(kind: str, seed: int, size: int, photos: Sequence[np.ndarray]) -> list[np.ndarray]:
    rng = np.random.default_rng([13, seed])
    member = KINDS[kind](rng)
    backdrops = (photos[number] for number in rng.choice(len(photos), size, replace=False))
    return [synthetic.wear(member(rng, photo), _seed(rng)) for photo in backdrops]


def seen_again(picture: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Pictures that do match it."""
    rng, (height, width) = np.random.default_rng([14, seed]), picture.shape[:2]
    crop = _box(picture, picture[..., 0], rng.uniform(0.5, 0.9), rng.random(2))
    hidden, scene = picture.copy(), synthetic.scene(seed, int(1.3 * width), int(1.3 * height))
    cover = _box(
        hidden, picture[..., 0], rng.uniform(0.15, 0.65), rng.choice([0, 1, rng.random()], 2)
    )
    cover[:] = scene[: cover.shape[0], : cover.shape[1]] if rng.random() < 0.5 else 255
    scene[height // 8 :, width // 8 :][:height, :width] = bend(picture, rng, rng.uniform(1, 4))
    views = {"cropped": crop, "partly hidden": hidden, "in a scene": scene}
    return {name: _retaken(view, rng) for name, view in views.items()}


def overlapping(picture: np.ndarray, seed: int) -> list[np.ndarray]:
    rng = np.random.default_rng([15, seed])
    shares = rng.permutation([rng.uniform(0.6, 0.8), rng.uniform(0.8, 1)])
    height, width = (shares * picture.shape[:2]).astype(int)
    return [_retaken(view, rng) for view in (picture[:height, :width], picture[-height:, -width:])]


def stamped(picture: np.ndarray, seed: int) -> list[np.ndarray]:
    """It, and an exact copy that bears a mark near its middle."""
    rng, copy = np.random.default_rng([18, seed]), picture.copy()
    ink = _ink(rng)
    box = _box(copy, ink, rng.uniform(0.2, 0.45), rng.uniform(0.35, 0.65, 2))
    if rng.random() < 0.7:
        box[:] = 255
    _paint(box, ink, 0)
    return [picture, _retaken(copy, rng) if rng.random() < 0.4 else copy]


def with_a_bare_middle(photo: np.ndarray, seed: int) -> list[np.ndarray]:
    """Twice. Its contours lie where a shared border's do, but nothing else differs."""
    rng, (height, width) = np.random.default_rng([17, seed]), photo.shape[:2]
    bare: np.ndarray = np.zeros((height, width), np.float32)
    _box(bare, bare, rng.uniform(0.6, 0.9), rng.uniform(0.2, 0.8, 2))[:] = 1
    bare = cv2.blur(bare, (width // 10, height // 10))
    picture = cv2.blendLinear(np.full_like(photo, photo.mean((0, 1))), photo, bare, 1 - bare)
    return [picture, _retaken(_box(picture, bare, rng.uniform(0.85, 1), rng.random(2)), rng)]


def alone_and_on(photo: np.ndarray, seed: int) -> list[np.ndarray]:
    """A mark, and the photo that bears it: what would be a part is here all of one picture."""
    rng, photo = np.random.default_rng([16, seed]), photo.copy()
    mark = artwork(_seed(rng))
    ink = 1 - mark[..., 0] / np.float32(255)
    box = _box(photo, ink, np.exp(rng.uniform(np.log(0.12), np.log(0.5))), rng.random(2))
    colour = 255 * int(box.mean() < 128)
    if rng.random() < 0.6:
        box[:] = 255 - colour
    _paint(box, ink, colour)
    return [mark, synthetic.wear(photo, seed) if rng.random() < 0.5 else photo]


def _watermarked(rng: Rng) -> Member:
    mark, side, is_fixed = _ink(rng), rng.uniform(0.2, 0.42), rng.random() < 0.7
    place = rng.choice([0.03, 0.97, rng.random()], 2)
    opacity, colour = min(rng.uniform(0.6, 1.4), 1), int(rng.choice([0, 255, 255]))
    has_card, contrast = rng.random() < 0.25, min(rng.uniform(0.35, 2), 1)

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        photo = cv2.convertScaleAbs(photo, alpha=contrast, beta=60 * (1 - contrast))
        box = _box(photo, mark, side, place if is_fixed else rng.random(2))
        if has_card:
            box[:] = 255 - colour
        _paint(box, mark * opacity, colour)
        return photo

    return member


def _painted(rng: Rng) -> Member:
    mark = artwork(_seed(rng))
    return lambda rng, photo: synthetic.paste(mark, photo, _seed(rng))[0]


def _framed(rng: Rng) -> Member:
    """As by an ornament, or by the bars of a screen or of a caption."""
    tiles = [_ink(rng) for _ in range(rng.choice([1, 12]))]
    width, sides = int(rng.integers(28, 60)), int(rng.choice([1, 2, 4]))

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        return _bordered(cv2.resize(photo, (480, 400)), tiles, width, sides)

    return member


def _badged(rng: Rng) -> Member:
    badge = np.full((360, 360, 3), 255, np.uint8)
    shape = primitive(rng, int(rng.choice([4, 4, 6, 64, 64])))
    if len(shape) > 100 and rng.random() < 0.5:  # a seal's scalloped rim
        waves = np.cos(rng.integers(8, 24) * np.arctan2(*shape.T))[:, None]
        shape = shape * (0.95 + 0.05 * waves)
    for ring, radius in enumerate(np.cumprod([170, *rng.uniform(0.9, 0.96, rng.integers(4))])):
        fill(badge, 180 + radius * shape, [255 * (ring % 2)] * 3)
    side = rng.uniform(0.42, 0.62)

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        picture, inside = badge.copy(), _ink(rng)
        _paint(_box(picture, inside, side, np.full(2, 0.5)), inside, 255 - badge[180, 180, 0])
        return picture

    return member


def _badged_and_photographed(rng: Rng) -> Member:
    """Half are the artwork, and half a close view of it in some finish, such as chrome."""
    badged = _badged(rng)

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        badge, ground = badged(rng, photo), cv2.resize(photo[:24, :24], (256, 256))
        return (
            badge if rng.random() < 0.5 else synthetic.photograph(badge, ground, 240, _seed(rng))[0]
        )

    return member


def _locked_up(rng: Rng) -> Member:
    mark, is_turned = artwork(_seed(rng)), rng.random() < 0.5

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        pair = [mark, artwork(_seed(rng))][:: rng.choice([1, 1, 1, -1]) if is_turned else 1]
        return np.concatenate(pair, axis=int(rng.integers(2)) if is_turned else 1)

    return member


def _named(rng: Rng) -> Member:
    """Names in one typeface, which may have a word in common."""
    font, case = typeface(rng), (str.lower, str.upper, str.title)[rng.integers(3)]

    def word(rng: Rng) -> str:
        return "".join(rng.choice(LETTERS, rng.integers(4, 8)))

    common, is_first = word(rng) if rng.random() < 0.5 else None, rng.random() < 0.5

    def member(rng: Rng, _: np.ndarray) -> np.ndarray:
        name = " ".join([common or word(rng), word(rng)][:: 1 if is_first else -1])
        return cv2.cvtColor(255 - typeset(case(name), font, 72)[200:376], cv2.COLOR_GRAY2RGB)

    return member


def _printed(rng: Rng) -> Member:
    """With one woodcut, heading or border, or with several of them."""
    woodcut, tiles, side = _ink(rng), [_ink(rng)], rng.uniform(0.25, 0.55)
    heading = synthetic.text_page(_seed(rng))[48:93, 50:400]
    has_woodcut, has_heading, has_border = rng.permutation([True, *(rng.random(2) < 0.3)])

    def member(rng: Rng, photo: np.ndarray) -> np.ndarray:
        page = synthetic.text_page(_seed(rng), 560, 760)
        if has_woodcut:
            box = _box(page, woodcut, side, rng.uniform(0.2, 0.8, 2))
            box[:] = 255
            _paint(box, woodcut, 0)
        if has_heading:
            page[38:100, 38:-38] = cv2.resize(heading, (484, 62))
        return _bordered(page, tiles, 38, 4) if has_border else page

    return member


KINDS: dict[str, Callable[[Rng], Member]] = {
    "watermark": _watermarked,
    "badge": _badged,
    "badge in a photo": _badged_and_photographed,
    "print": _printed,
    "mark in a photo": _painted,
    "lock-up": _locked_up,
    "name": _named,
    "frame": _framed,
}


def _seed(rng: Rng) -> int:
    return int(rng.integers(1 << 40))


def _retaken(picture: np.ndarray, rng: Rng) -> np.ndarray:
    zoom = rng.uniform(0.55, 1)
    return synthetic.wear(
        cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), _seed(rng)
    )


def _ink(rng: Rng) -> np.ndarray:
    """From 0 to 1, with no margin."""
    ink = 255 - artwork(_seed(rng))[..., 0]
    left, top, width, height = cv2.boundingRect(ink)
    return (ink[top : top + height, left : left + width] if width else ink) / np.float32(255)


def _box(picture: np.ndarray, ink: np.ndarray, side: float, place: np.ndarray) -> np.ndarray:
    """A view of the picture, in the ink's form. `side` is a share of the picture's shorter one."""
    room = np.array(picture.shape[:2])
    size = np.ceil(np.array(ink.shape) / max(ink.shape) * side * room.min()).astype(int)
    top, left = (place * (room - size)).astype(int)
    return picture[top : top + size[0], left : left + size[1]]


def _paint(box: np.ndarray, ink: np.ndarray, colour: int) -> None:
    opacity = cv2.resize(ink, box.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    box[:] = opacity * colour + (1 - opacity) * box


def _bordered(
    picture: np.ndarray, tiles: Sequence[np.ndarray], width: int, sides: int
) -> np.ndarray:
    edges = (
        picture[:width],
        picture[-width:],
        *(part.swapaxes(0, 1) for part in (picture[:, :width], picture[:, -width:])),
    )
    for edge in edges[:sides]:
        edge[:] = 255
        for number, left in enumerate(range(0, edge.shape[1] - width + 1, width)):
            _paint(edge[3:-3, left + 3 : left + width - 3], tiles[number % len(tiles)], 0)
    return picture
