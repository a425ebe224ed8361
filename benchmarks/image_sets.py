"""What the speed benchmarks store and ask: a set with known answers, and drawn distractors."""

import argparse
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from app import synthetic
from app.training.sets import read_truth
from benchmarks.harness import File
from benchmarks.icons import icon_documents, icon_picture

FIRST_SEED = 50_000_000  # far from the seeds that the shipped tables are learnt from
SCENE_EVERY = 10  # one in ten is photo-like, and takes six times as long to draw as a mark
DRAWN_QUERIES = 200


class Case(NamedTuple):
    query: File
    right: frozenset[str]  # names of stored files; empty when there is no match


class ImageSet(NamedTuple):
    stored: list[File]
    cases: list[Case]


def add_set_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", nargs="?", type=Path, help="a set's folder (default: draw one)")
    parser.add_argument("--stored", type=int, help="store only this many of its images")
    parser.add_argument("--every", type=int, default=1, help="use one query in this many")


def chosen_set(arguments: argparse.Namespace) -> ImageSet:
    whole = read_set(arguments.set) if arguments.set else draw_set(arguments.stored or 1000)
    stored = whole.stored[: arguments.stored]
    names = {file.name for file in stored}
    cases = [case for case in whole.cases if not case.right or case.right & names]
    return ImageSet(stored, cases[:: arguments.every])


def read_set(folder: Path) -> ImageSet:
    cases = [Case(File.read(truth.query), truth.right) for truth in read_truth(folder)]
    return ImageSet([File.read(path) for path in sorted((folder / "collection").iterdir())], cases)


def draw_set(size: int) -> ImageSet:
    """Disguised marks as queries, half of them stored. Its numbers lie below the distractors'."""
    numbers = range(-size, 0)
    marks = [number for number in numbers if number % SCENE_EVERY][: DRAWN_QUERIES // 2]
    cases = []
    for number in marks:
        for seed, right in ((number, [_name(number)]), (number - size, [])):
            query, _ = synthetic.disguise(synthetic.mark(FIRST_SEED + seed), FIRST_SEED + seed)
            cases.append(Case(encoded("query.jpg", query), frozenset(right)))
    return ImageSet([drawn(number) for number in numbers], cases)


def drawn(number: int) -> File:
    if number % SCENE_EVERY:
        return encoded(_name(number), synthetic.mark(FIRST_SEED + number)[..., 0])
    return encoded(_name(number), synthetic.scene(FIRST_SEED + number))


def encoded(name: str, picture: np.ndarray) -> File:
    """In the format that the name's suffix gives."""
    ordered = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 85] if name.endswith(".jpg") else []
    return File(name, cv2.imencode(Path(name).suffix, ordered, options)[1].tobytes())


def add_distractors_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--distractors",
        type=Path,
        default=Path("build", "distractors"),
        help="where drawn images are kept between runs (default: %(default)s)",
    )


def distractors(folder: Path, count: int, icons: Path | None = None) -> Iterator[File]:
    """Draws, on every core and before it returns, those that the folder lacks.

    Given the package of `icons`, those stand in for the drawn marks.
    """
    folder = folder / "icons" if icons else folder
    folder.mkdir(parents=True, exist_ok=True)
    present = {path.name for path in folder.iterdir()}
    if missing := [number for number in range(count) if _name(number) not in present]:
        context = multiprocessing.get_context("spawn")
        with context.Pool(os.cpu_count(), cv2.setNumThreads, (1,)) as pool:
            documents = icon_documents(icons) if icons else [None] * count
            tasks = [(number, documents[number]) for number in missing]
            pool.starmap(partial(_save, folder), tasks, chunksize=50)
    return (File.read(folder / _name(number)) for number in range(count))


def grades(cases: Sequence[Case], answers: Sequence[dict]) -> dict[str, float]:
    found, alarms = [], []
    for case, answer in zip(cases, answers, strict=True):
        names = [match["image"]["name"] for match in answer["matches"]]
        if case.right:
            found.append(bool(names) and names[0] in case.right)
        else:
            alarms.append(bool(names))
    shares = {"found, %": found, "false alarms, %": alarms}
    return {row: 100 * float(np.mean(marks)) for row, marks in shares.items() if marks}


def _name(number: int) -> str:
    return f"drawn{number}.{'png' if number % SCENE_EVERY else 'jpg'}"


def _save(folder: Path, number: int, icon: str | None) -> None:
    is_icon = icon and number % SCENE_EVERY
    name, content = encoded(_name(number), icon_picture(str(icon))) if is_icon else drawn(number)
    unfinished = folder / f"{name}.part"
    unfinished.write_bytes(content)
    unfinished.rename(folder / name)
