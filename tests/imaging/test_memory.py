"""Decodes are admitted by their memory, and take no more than they were admitted for."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.errors import TooLarge
from app.imaging import memory, open_document
from app.imaging.memory import LIGHT_BYTES, Budget
from app.limits import MB
from tests.imaging.saved_forms import FORMS, saved
from tests.imaging.test_saved_forms import drawing
from tests.serving import ROOT, wait_for

BANDS_BYTES = 16 * MB  # the copies of one band of rows, whatever the size of the page
MEASURED = {
    "png with alpha": lambda g: saved(np.dstack([g] * 4), "PNG", compress_level=1),
    "webp": lambda g: saved(g, "WEBP", method=0),
    **{name: FORMS[name] for name in ("jpeg, progressive", "jpeg 2000", "bmp", "tiff, CMYK")},
}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_estimates_hold_and_a_failed_allocation_is_not_called_damage(tmp_path):
    for name, save in MEASURED.items():
        (tmp_path / name).write_bytes(save(drawing(3000, 2000)))
    command = [sys.executable, "-m", "tests.imaging.peak_memory"]
    command += [tmp_path / name for name in MEASURED]
    variables = os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072"}
    lines = subprocess.check_output(command, cwd=ROOT, env=variables).splitlines()
    for name, (admitted, taken, refusal) in zip(MEASURED, map(json.loads, lines), strict=True):
        assert admitted / 3 < taken < admitted + BANDS_BYTES, name
        assert "not enough memory" in refusal, name


def test_heavy_decodes_take_turns_and_light_ones_pass_them():
    budget, inside, done = Budget(4 * LIGHT_BYTES), [], threading.Event()

    def decode(name):
        with budget.lease(5 * LIGHT_BYTES):  # more than all of it, which it may have alone
            inside.append(name)
            done.wait()

    with ThreadPoolExecutor(2) as pool:
        try:
            pool.map(decode, "ab")
            wait_for(lambda: inside and budget._heavy_turn.locked())
            with budget.lease(LIGHT_BYTES):
                assert len(inside) == 1
        finally:
            done.set()
    assert sorted(inside) == ["a", "b"]


def test_a_page_that_the_machine_cannot_hold_is_refused_before_it_is_decoded(monkeypatch):
    monkeypatch.setattr(memory, "USABLE_BYTES", MB)
    with pytest.raises(TooLarge, match="the server has 1 MB"):
        open_document(saved(drawing(900, 600), "PNG")).render(1, 100)
