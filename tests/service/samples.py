"""Files to store and to search with."""

import io
import zipfile
from functools import cache

import numpy as np

from app import synthetic
from app.settings import Settings
from app.storage.files import Files
from tests.serving import encoded

BLANK = encoded(np.full((64, 64), 255, np.uint8))


@cache
def mark(seed):
    return encoded(synthetic.mark(seed))


@cache
def turned(seed):
    return encoded(np.rot90(synthetic.mark(seed)))


def side_by_side(*seeds):
    return encoded(np.hstack([synthetic.mark(seed) for seed in seeds]))


def book(*seeds):
    return encoded(*map(synthetic.mark, seeds))


def parts(files):
    return [("files", item) for item in files.items()]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def store_of(server):
    return Files(Settings(data=server.data, **server.settings))


def places(answer):
    return {(m["image"]["id"], m["page"], m["query_page"]) for m in answer["matches"]}
