import csv
import io

import numpy as np
from PIL import Image

from app import synthetic
from tests.service.samples import mark
from tests.serving import encoded


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_compare(shapeseek):
    mirrored = encoded(synthetic.mark(1)[:, ::-1])
    shapeseek.save({"a.png": mark(1), "b.png": mirrored, "c.png": mark(2)})
    assert "mirrored" in shapeseek("compare", "a.png", "b.png", "--picture", "out.png")[0]
    assert Image.open(shapeseek.folder / "out.png").width > 1000
    shapeseek("compare", "a.png", "c.png", code=1)
    assert "overwrite" in shapeseek("compare", "a.png", "b.png", "--picture", "b.png", code=2)[1]


def test_duplicates(shapeseek, collection):
    collection.add(mark(1), name="[red]big\x1b[2J.png")
    collection.add(mark(2), name="other.png")
    shapeseek("duplicates", code=1)
    small = np.array(Image.fromarray(255 - synthetic.mark(1)).resize((256, 256), Image.LANCZOS))
    collection.add(encoded(small), name="=é.png")

    assert r"[red]big\x1b[2J.png" in shapeseek("duplicates")[0]
    text, _ = shapeseek("duplicates", "--excel")
    _, copy = rows(text.removeprefix("\ufeff"))
    assert text[0] == "\ufeff"
    assert (copy["group"], copy["name"], copy["inverted"]) == ("1", "'=é.png", "true")
