import csv
import io

from PIL import Image

from app import synthetic
from tests.duplicates.guises import form, jpeg, saved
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


def test_compare_lists_the_differences(shapeseek):
    shapeseek.save({"a.jpg": jpeg(form(350)), "b.jpg": jpeg(form(850)), "c.png": saved(form(350))})
    assert "1 difference, at " in shapeseek("compare", "a.jpg", "b.jpg")[1]
    assert "No differences" in shapeseek("compare", "a.jpg", "c.png")[1]


def test_duplicates(shapeseek, collection):
    collection.add(mark(1), name="[red]big\x1b[2J.png")
    collection.add(encoded(255 - synthetic.mark(1)), name="inverted.png")
    shapeseek("duplicates", code=1)
    collection.add(encoded(synthetic.mark(1), format="JPEG"), name="=é.jpg")

    table = shapeseek("duplicates")[0]
    assert r"[red]big\x1b[2J.png" in table and "lossless" in table
    text, _ = shapeseek("duplicates", "--variants", "--excel")
    assert text[0] == "\ufeff"
    listed = rows(text.removeprefix("\ufeff"))
    assert [
        (r["keep"], r["relation"], r["changes"], r["identical"], r["pages"]) for r in listed
    ] == [
        ("true", "", "", "false", "1"),
        ("false", "same_picture", "", "false", "1"),
        ("true", "variant", "inverted", "false", "1"),
    ]
    assert listed[1]["name"] == "'=é.jpg"


def test_deleting_duplicates_asks_first_and_keeps_what_was_chosen(
    shapeseek, collection, monkeypatch
):
    def names():
        return {image["name"] for image in collection.images()}

    def at_a_terminal(answers):
        monkeypatch.setattr("sys.stdin", io.StringIO(answers))
        monkeypatch.setattr("sys.stdin.isatty", lambda: True)

    for seed in 1, 2:
        collection.add(mark(seed), name=f"{seed}.png")
        collection.add(encoded(synthetic.mark(seed), format="JPEG"), name=f"{seed}.jpg")
    collection.add(encoded(255 - synthetic.mark(1)), name="variant.png")
    assert "2 images" in shapeseek("duplicates", "--delete", code=2)[1]
    assert (
        "no copy" in shapeseek("duplicates", "--delete", "-y", "--keep", "variant.png", code=2)[1]
    )
    at_a_terminal("n\n")
    shapeseek("duplicates", "--delete", code=2)
    assert len(names()) == 5

    at_a_terminal("7\n2\na\ny\n")
    assert "1 image deleted" in shapeseek("duplicates", "--review", "--delete")[1]
    assert names() == {"1.jpg", "2.png", "2.jpg", "variant.png"}
    shapeseek("duplicates", "--variants", "--delete", "--yes", "--keep", "2.jpg")
    assert names() == {"1.jpg", "2.jpg", "variant.png"}
