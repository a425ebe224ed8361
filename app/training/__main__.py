"""Makes every shipped table and weight again. Raise both versions in `shapes.record` after it.

The tables are learnt from pictures that our own code draws. Only the verdict's few weights are
fitted on the sets, and they are scored on the half of the brands that each fit left out.
"""

import argparse
from pathlib import Path

from app.parallel import cap_library_threads
lazy from app.training import steps

STEPS = "embedding", "figures", "background", "verdict"


def main() -> None:
    parser = argparse.ArgumentParser("python -m app.training", description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="folders with known answers")
    parser.add_argument("--start", choices=STEPS, default=STEPS[0], help="keep what comes before")
    arguments = parser.parse_args()
    cap_library_threads()  # before `steps` loads numpy
    for step in STEPS[STEPS.index(arguments.start) : -1]:
        print(f"Learning the {step}", flush=True)
        getattr(steps, step)()
    steps.verdict(arguments.sets)


if __name__ == "__main__":
    main()
