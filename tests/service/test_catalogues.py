"""Imports as people make them: with catalogues, in zips, and again after corrections."""

import io
import json
import struct
import time
import unicodedata
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.catalog.zips import Archive
from tests.service.samples import BLANK, legacy_zip, mark, parts, workbook, zipped
from tests.serving import checked, problem


def load(collection, files, table=None, more=(), **params):
    sent = [*parts(files), *more] + ([("metadata_csv", ("list", table))] if table else [])
    summary, results = collection.run("/imports", files=sent, params=params)
    return summary, {result["name"]: result for result in results}


def stored(collection, **params):
    return {image["name"]: image["metadata"] for image in collection.images(**params)}


def passing(collection, **wanted):
    return list(stored(collection, filter=json.dumps(wanted)))


def patch(collection, image_id, **body):
    return collection.request("PATCH", f"/images/{image_id}", json=body)


def test_values_stay_as_written_and_conditions_read_them_as_numbers(collection):
    table = b"name;no;code;sold\na;1998.1;12345678901234567890;TRUE\n"
    table += b"b;1998.10;12345678901234567891;false\nc;1998.100\n"
    load(collection, dict.fromkeys(["1799/a", "1820/b", "950/c"], BLANK), table, folder_key="year")
    assert [m["no"] for m in stored(collection).values()] == ["1998.1", "1998.10", "1998.100"]
    assert passing(collection, no="1998.10") == ["1820/b"]
    assert passing(collection, year={"gte": 1800}) == ["1820/b"]
    assert passing(collection, year={"lt": "1000"}) == ["950/c"]
    assert passing(collection, year={"ne": 1820}) == ["1799/a", "950/c"]
    assert passing(collection, code=12345678901234567891) == ["1820/b"]
    assert passing(collection, sold=True) == ["1799/a"]
    details = checked(collection.request("GET"))
    assert details["metadata_keys"] == ["code", "no", "sold", "year"]
    assert details["folder_key"] == "year"


def test_each_folder_and_zip_takes_its_own_catalogue(collection):
    def archive(by):
        return zipped(
            {"1.png": BLANK + by.encode(), "list.xlsx": workbook([["File", "by"], [1, by]])}
        )

    files = {"a/1.png": BLANK, "a/list.csv": b"name,by\n1.png,Ann", "a/sums.csv": b"x,y\n1,2"}
    files |= {"b/1.png": BLANK, "b/list.txt": "name\tby\n1.png\tBo".encode("utf-16")}
    twins = [("files", ("more.zip", archive(by))) for by in ("Cy", "Di")]
    summary, results = load(collection, files, more=twins)
    assert [image["metadata"]["by"] for image in collection.images()] == ["Ann", "Bo", "Cy", "Di"]
    assert (summary["catalogue"], results["a/sums.csv"]["status"]) == (4, "skipped")


def test_a_row_that_fits_two_files_goes_to_neither_even_in_another_request(collection):
    others = [
        ("other_names", ("n", json.dumps(["b/plate 1.jpg", "b/3.jpg"]).encode())),
        ("other_catalogues", ("list.csv", b"name,by\nplate 1.jpg,Ann\n2.jpg,Bo\n3.jpg,Cy")),
    ]
    summary, results = load(
        collection, dict.fromkeys(["a/plate 1.jpg", "a/2.jpg"], BLANK), more=others
    )
    assert stored(collection) == {"a/plate 1.jpg": {}, "a/2.jpg": {"by": "Bo"}}
    assert "fits 2 files" in results["a/plate 1.jpg"]["note"]
    assert summary["csv_names_without_file"] == ["plate 1.jpg"]


def test_an_id_column_sets_ids_where_it_can(collection):
    table = b"File,ID\na,MS-1\nb,MS-1\nc,MS 3\n"
    _, results = load(collection, dict.fromkeys("abc", BLANK), table)
    assert (results["a"]["image"]["id"], results["a"]["note"]) == ("MS-1", None)
    assert "which a has" in results["b"]["note"] and "cannot be one" in results["c"]["note"]
    assert [m["ID"] for m in stored(collection).values()] == ["MS-1", "MS-1", "MS 3"]


def test_importing_again_keeps_corrections_and_knows_a_renamed_image(collection):
    files, table = {"in/a.png": BLANK}, b"name,id,by,year,draft\na.png,a,Durer,%d,yes"
    load(collection, files, table % 1515, folder_key="box")
    changes = {"by": "Dürer", "box": "out", "draft": None}
    checked(patch(collection, "a", name="Rhinoceros", metadata=changes))
    summary, results = load(collection, files | {"in/b.png": BLANK}, table % 1516, folder_key="box")
    corrected = {"id": "a", "by": "Dürer", "box": "out", "year": "1516"}
    assert stored(collection) == {"Rhinoceros": corrected, "in/b.png": {"box": "in"}}
    assert results["in/a.png"]["note"] == "It keeps its corrected box, by, draft."
    assert (summary["updated"], summary["kept_corrections"]) == (1, 1)

    summary, _ = load(collection, {"in/a.png": BLANK + b"!"}, table % 1516, replace=True)
    assert summary["replaced"] == 1 and stored(collection)["Rhinoceros"] == corrected
    load(collection, {"in/a.png": BLANK + b"!"}, table % 1516, overwrite=True)
    assert stored(collection)["Rhinoceros"]["by"] == "Durer"


def test_a_catalogue_is_applied_to_stored_images_and_outlasts_the_old_one(collection):
    files, old = dict.fromkeys(["a.png", "b.png", "c.png"], BLANK), b"name,id,by\na,a,x\nb,b,x"
    load(collection, files, old)
    checked(patch(collection, "b", name="renamed", metadata={"by": "edited"}))
    summary, results = load(collection, {}, b"File,by,lot\nA,new,1\nb,new,2\nlost,new,3")
    assert (summary["updated"], summary["csv_names_without_file"]) == (2, ["lost"])
    assert "No row" in results["c.png"]["note"]
    load(collection, files, old)
    assert stored(collection) == {
        "a.png": {"id": "a", "by": "new", "lot": "1"},
        "renamed": {"id": "b", "by": "edited", "lot": "2"},
        "c.png": {},
    }


def test_an_edit_needs_a_name_and_does_not_overwrite_what_it_has_not_seen(collection):
    seen = {"name": "a", "metadata": {"by": "x", "year": "1"}}
    collection.add(BLANK, "a", **seen["metadata"])
    assert "name" in problem(patch(collection, "a", name=" "), 422)
    checked(patch(collection, "a", name="theirs", metadata={"by": "them"}, before=seen))
    assert "'theirs'" in problem(patch(collection, "a", name="mine", before=seen), 409)
    assert "'them'" in problem(patch(collection, "a", metadata={"by": None}, before=seen), 409)
    checked(patch(collection, "a", metadata={"year": "2"}, before=seen))
    assert stored(collection) == {"theirs": {"by": "them", "year": "2"}}


def test_images_are_found_counted_and_deleted_by_a_few_letters(collection):
    for number, by in enumerate(["Albrecht DÜRER", "Du\u0308rer", "100% Straße", "Holbein"]):
        collection.add(BLANK, f"i{number}", f"Plate_{number}.png", people=[{"by": by}])
    for text, count in {
        "dürer": 2,
        "STRASSE": 1,
        "%": 1,
        "e_3": 1,
        "plate": 4,
        "people": 0,
    }.items():
        assert (
            checked(collection.request("GET", "/images", params={"q": text, "limit": 1}))["total"]
            == count
        )
    body = {"q": "dürer", "expected_count": 1}
    assert "now 2" in problem(collection.request("POST", "/deletions", json=body), 409)
    twice = '{"filter": {"a": {"ne": 1, "ne": 2}}}'
    refusal = collection.request(
        "POST", "/deletions", content=twice, headers={"Content-Type": "application/json"}
    )
    assert "twice" in problem(refusal, 422)
    assert collection.run("/deletions", json=body | {"expected_count": 2})[0]["deleted"] == 2


def test_undoing_an_import_deletes_only_what_it_added(server, collection):
    load(collection, {"kept": BLANK, "changed": BLANK})
    files = parts({"kept": BLANK, "changed": BLANK + b"!", "new": BLANK})
    job = server.finish(collection.request("POST", "/imports?replace=true", files=files))
    given = {
        "parameters": {"replace": True},
        "file_count": 3,
        "first_files": ["kept", "changed", "new"],
    }
    assert job["given"] == given
    load(collection, {"second part": BLANK}, part_of=job["id"])
    collection.run("/deletions", json={"import_id": job["id"]})
    assert list(stored(collection)) == ["kept", "changed"]


def unicode_path(name, encoding):
    field = struct.pack("<BI", 1, zlib.crc32(name.encode(encoding))) + name.encode()
    return struct.pack("<HH", 0x7075, len(field)) + field


def test_names_in_zips_from_windows_and_macos(collection):
    zips = {
        "1.zip": legacy_zip("Москва/знак.png", "cp866", unicode_path("Москва/знак.png", "cp866")),
        "2.zip": legacy_zip("São João\\Ørsted.png", "cp850"),
        "3.zip": legacy_zip(unicodedata.normalize("NFD", "Nestlé/café.png"), "utf-8"),
        "4.zip": legacy_zip("Тверь/герб.png", "cp866"),
        "5.zip": zipped({"cut.png": BLANK})[:-30],
    }
    summary, results = load(collection, zips, "name,by\ncafé,x".encode(), folder_key="in")
    assert list(stored(collection)) == ["Москва/знак.png", "São João/Ørsted.png", "Nestlé/café.png"]
    assert passing(collection, **{"in": "Nestlé", "by": "x"}) == ["Nestlé/café.png"]
    unreadable, damaged = (r["error"]["detail"] for r in results.values() if r["error"])
    assert "zip_encoding" in unreadable and "damaged" in damaged and summary["failed"] == 2
    assert list(load(collection, {"4.zip": zips["4.zip"]}, zip_encoding="cp866")[1]) == [
        "Тверь/герб.png"
    ]
    refusal = collection.request("POST", "/imports?zip_encoding=zlib", files=parts(zips))
    assert "code page" in problem(refusal, 422)


def test_threads_that_read_one_zip_each_get_their_own_file():
    files = {zipfile.ZipInfo(str(number)): bytes([number]) * 5000 for number in range(200)}
    for info in files:
        info.extra = struct.pack("<HHBI", 0x5455, 5, 1, 0)
    archive = Archive(io.BytesIO(zipped(files)), None)

    def read(packed):
        with archive.open(packed) as file:
            time.sleep(0.0005)
            return file.read()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, archive.files)) == list(files.values())


@pytest.fixture(scope="module")
def brands(server):
    collection = server.collection()
    collection.add(mark(1), "one", brand="BMW")
    collection.add(BLANK, "blank", brand="Void")
    return collection


@pytest.mark.parametrize(
    ("wanted", "note"),
    [
        ({"brand": "bmw"}, 'Did you mean "BMW"?'),
        ({"brnad": "BMW"}, 'No image has the key "brnad". Did you mean "brand"?'),
        ({"brand": "Void"}, "No image that has shapes"),
    ],
)
def test_a_filter_that_leaves_nothing_is_no_all_clear(brands, wanted, note):
    params = {"filter": json.dumps(wanted)}
    answer = brands.search(mark(1), **params)
    assert answer["outcome"] == "filtered_out" and note in answer["note"]
    summary, _ = brands.run("/searches", files=parts({"a": mark(1)}), params=params)
    assert (summary["filtered_out"], summary["no_match"]) == (1, 0)


def test_a_mistyped_grouping_or_a_repeated_test_is_refused(brands):
    assert brands.search(mark(50), filter='{"brand": "BMW"}')["outcome"] == "no_match"
    for route, field in (("/search", "file"), ("/searches", "files")):
        for params, cause in (
            ({"group_by": "Brand"}, 'Did you mean "brand"?'),
            ({"filter": '{"brand": {"ne": "BMW", "ne": "Void"}}'}, "twice"),
        ):
            response = brands.request("POST", route, files={field: mark(1)}, params=params)
            assert cause in problem(response, 422)
