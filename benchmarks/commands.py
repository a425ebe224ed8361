"""Each command on a small and a large folder, from its start to its exit."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import File, print_table, serving, timed
from benchmarks.image_sets import add_distractors_argument, distractors

QUERY_SHARE = 20  # one stored image in this many is also in the folder of queries


def seconds_of(*arguments: object) -> float:
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    seconds, ended = timed(subprocess.run, command, capture_output=True, text=True)
    if ended.returncode > 1:  # 1 is "no match"
        raise RuntimeError(ended.stderr)
    return seconds


def written(folder: Path, files: list[File]) -> Path:
    folder.mkdir()
    for name, content in files:
        (folder / name).write_bytes(content)
    return folder


def measure(files: list[File], scratch: Path) -> dict[str, float]:
    stored = written(scratch / "stored", files)
    queries = written(scratch / "queries", files[1::QUERY_SHARE])
    query = queries / files[1].name
    with serving() as server:
        data = f"--data={server.data}"
        figures = {
            "--help": seconds_of("--help"),
            "add": seconds_of("add", stored, data),
            "add again": seconds_of("add", stored, data),
            "rebuild": seconds_of("rebuild", data),
            "search a file": seconds_of("search", query, data),
            f"search a folder of one in {QUERY_SHARE}": seconds_of("search", queries, data),
            "compare": seconds_of("compare", query, query, data),
            "duplicates": seconds_of("duplicates", data),
            "list": seconds_of("list", data),
        }
        server.stop()
        return figures | {"search a file, with no server": seconds_of("search", query, data)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 3000])
    add_distractors_argument(parser)
    arguments = parser.parse_args()
    columns = {}
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            files = list(distractors(arguments.distractors, size))
            columns[f"{size:,} images"] = measure(files, Path(scratch))
    print_table("Seconds", columns)


if __name__ == "__main__":
    main()
