from PIL import ImageOps

from tests.duplicates.guises import jpeg, mark, photo, saved, zoomed
from tests.service.samples import BLANK, parts, side_by_side
from tests.serving import checked, problem


def groups_of(collection, files, **params):
    collection.run("/imports", files=parts(files))
    summary, groups = collection.run("/duplicates", params=params)
    return summary, [{image["name"]: image for image in group["images"]} for group in groups]


def column(group, name):
    return {key: image[name] for key, image in group.items()}


def test_by_default_a_group_holds_only_what_is_safe_to_delete(collection):
    files = {
        "large": saved(zoomed(mark(), 1.5)),
        "master": saved(mark()),
        "again": saved(mark()),
        "small": jpeg(zoomed(mark(), 0.6)),
        "mirrored": saved(ImageOps.mirror(mark())),
        "shares a part": side_by_side(2, 3),
        "blank": BLANK,
        "void": BLANK,
    }
    summary, (marks, blanks) = groups_of(collection, files)
    assert list(column(marks, "relation").items()) == [
        ("master", None),
        ("again", "same_file"),
        ("large", "same_picture"),
        ("small", "same_picture"),
    ]
    assert list(column(marks, "keep").values()) == [True, False, False, False]
    assert list(column(marks, "identical").values()) == [False, True, False, False]
    assert set(marks["master"]["leads_by"]) == {"not_enlarged", "more_detail"}
    assert marks["large"]["homography"][0][0] == round(1 / 1.5, 7)
    assert list(blanks) == ["blank", "void"]
    assert (summary["groups"], summary["copies"], summary["unread"]) == (2, 4, 0)


def test_variants_are_kept_and_their_own_copies_are_not(collection):
    cropped = photo().crop((60, 40, 420, 340))
    files = {
        "photo": saved(photo()),
        "cropped": saved(cropped),
        "cropped again": jpeg(cropped),
        "turned": jpeg(photo().rotate(20).crop((90, 70, 390, 290))),
        "other": jpeg(photo(2)),
    }
    _, [group] = groups_of(collection, files, variants=True)
    assert column(group, "changes") == {
        "photo": [],
        "cropped": ["cropped"],
        "cropped again": ["cropped"],
        "turned": ["turned", "cropped"],
    }
    assert [name for name, image in group.items() if not image["keep"]] == ["cropped again"]
    assert group["cropped again"]["copy_of"] == group["cropped"]["id"]
    assert "variant" in problem(collection.request("POST", "/duplicates?variant=true"), 422)


def test_an_old_list_cannot_delete_the_last_copy(collection):
    files = {"a": saved(mark()), "b": jpeg(mark()), "c": jpeg(mark(), 60), "d": jpeg(mark(), 50)}
    _, [group] = groups_of(collection, files)
    ids = column(group, "id")

    def remove(doomed, kept):
        delete, keep = ({key: group[n][key] for key in ("id", "sha256")} for n in (doomed, kept))
        body = {"removals": [{"delete": delete, "keep": keep}]}
        return collection.request("POST", "/duplicates/removals", json=body)

    assert checked(remove("a", "b"))["deleted"] == [ids["a"]]
    assert checked(remove("a", "b"))["not_found"] == [ids["a"]]
    assert checked(remove("b", "a"))["spared"] == [ids["b"]]
    checked(collection.request("PUT", f"/images/{ids['c']}", files={"file": saved(mark(3))}))
    assert checked(remove("c", "b"))["spared"] == [ids["c"]]
    assert checked(remove("d", "c"))["spared"] == [ids["d"]]
    assert "both" in problem(remove("b", "b"), 422)
    assert len(collection.images()) == 3
