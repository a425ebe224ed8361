"""Section 6 of Musé et al.: what matches the letter m depends on what chance is learnt from."""

import math
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from app import synthetic
from app.matching.nfa.codes import CodeSample
from app.matching.nfa.pairs import meaningful_pairs
from app.shapes import Shapes
from app.synthetic.marks import font
from benchmarks.muse_codes import shapes_of

PAGES = 14
PAGE_SIZE = 1400, 2000
TYPE_PX = 64
EPSILONS = (1, 0.01)


class Page(NamedTuple):
    pixels: np.ndarray
    letters: np.ndarray  # (n,) characters
    centres: np.ndarray  # (n, 2)


def printed(letters: np.ndarray, centres: np.ndarray, size: tuple[int, int], seed: int) -> Page:
    sheet = Image.new("RGB", size, "white")
    for letter, centre in zip(letters, centres.tolist(), strict=True):
        ImageDraw.Draw(sheet).text(centre, letter, "black", font(TYPE_PX), anchor="mm")
    return Page(synthetic.wear(np.asarray(sheet), seed), letters, centres)


def text_page(rng: np.random.Generator) -> Page:
    """Random letters. Unlike `synthetic.text_page`, it knows where each one stands."""
    width, height = PAGE_SIZE
    letters, centres = [], []
    for y in range(2 * TYPE_PX, height - 2 * TYPE_PX, int(1.4 * TYPE_PX)):
        x = 2.0 * TYPE_PX
        while x < width - 2 * TYPE_PX:
            letters.append(rng.choice(list(ascii_lowercase)))
            advance = font(TYPE_PX).getlength(letters[-1]) + 2
            centres.append((x + advance / 2, y))
            x += advance + TYPE_PX / 3 * (rng.random() < 0.2)
    return printed(np.array(letters), np.array(centres), PAGE_SIZE, int(rng.integers(2**31)))


def letter_m(rng: np.random.Generator) -> Page:
    side = 4 * TYPE_PX
    centre = np.full((1, 2), side / 2)
    return printed(np.array(["m"]), centre, (side, side), int(rng.integers(2**31)))


def measure(photos: Sequence[np.ndarray], seed: int) -> dict[str, dict[str, float]]:
    rng = np.random.default_rng(seed)
    pages = [text_page(rng) for _ in range(PAGES)]
    text = [shapes_of(page.pixels) for page in pages]
    query = shapes_of(letter_m(rng).pixels, as_query=True)
    log10_tests = math.log10(2 * len(query) * sum(map(len, text)))
    print(f"{len(query)} elements against {sum(map(len, text)):,} in {PAGES} pages\n")
    return {
        name: _matches(query, text[0], pages[0], CodeSample.learn(learnt, rng), log10_tests)
        for name, learnt in (("text", text), ("photos", [shapes_of(photo) for photo in photos]))
    }


def _matches(
    query: Shapes, stored: Shapes, page: Page, sample: CodeSample, log10_tests: float
) -> dict[str, float]:
    every_pair = np.argwhere(np.ones((len(query), len(stored), 2)))
    elements, _ = meaningful_pairs(
        query, stored, every_pair, sample, log10_tests, max(EPSILONS), mirror=True
    )
    nfas = np.array([element.log10_nfa for element in elements])
    places = np.array([element.image_curve.mean(axis=0) for element in elements]).reshape(-1, 2)
    nearest = np.linalg.norm(places[:, None] - page.centres, axis=2).argmin(axis=1)
    figures = {"m on the page": np.sum(page.letters == "m"), "log10 of the best NFA": nfas.min()}
    for epsilon in EPSILONS:
        matched = nearest[nfas <= math.log10(epsilon)]
        is_m = page.letters[np.unique(matched)] == "m"
        figures[f"ε = {epsilon}: matches"] = len(matched)
        figures[f"ε = {epsilon}: m found"] = is_m.sum()
        figures[f"ε = {epsilon}: other letters found"] = (~is_m).sum()
    return figures
