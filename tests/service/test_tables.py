"""Reading catalogues, and joining their rows to files."""

import datetime

import pytest

from app.catalog.joining import Catalogue, Entry, join
from app.catalog.tables import read_tables
from app.errors import InvalidRequest, TooLarge
from app.storage.attributes import number_in
from tests.service.samples import workbook

EXPECTED = {
    "é.png": {"year": "1850", "number": "1998.10", "code": "007", "title": "A, b; c"},
    "b.png": {"year": "c. 1700", "number": "823.912"},
}
PLAIN = 'name,year,number,code,title\né.png,1850,1998.10,007,"A, b; c"\nb.png,c. 1700,823.912,,\n'
BODY = [["é.png", 1850, (1998.1, "0.00"), (7, "000"), "A, b; c"], ["b.png", "c. 1700", 823.912]]
HEADER = ["File", "year", "number", "code", "title"]


def described(content, names, column=None):
    catalogues = [Catalogue(table) for table in read_tables(content, column)]
    joined = join(catalogues, [Entry(name) for name in names])
    return {name: found.metadata for name, found in zip(names, joined.descriptions, strict=True)}


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le")),
        *(PLAIN.replace("name", word).encode() for word in ("Filename", "FILE", "File name")),
        PLAIN.replace(".png", "").replace("é", "É").encode(),
        PLAIN.replace("é.png", "C:\\Scans\\é.PNG").encode(),
        'Name;year;number;code;title\r\né.png;1850;1998.10;007;"A, b; c"\r\n'
        "b.png;c. 1700;823.912".encode(),
        "year\t name \tnumber\tcode\ttitle\r1850\té.png\t1998.10\t007\tA, b; c\r"
        "c. 1700\tb.png\t823.912\t\t".encode(),
        'sep=,\nFile:,stock.xlsx,\n\nname,year,number,code,title,\n,,,\n"e\u0301.png", 1850 ,'
        '1998.10,007,"A, b; c",\nname,year,number,code,title,\nb.png,c. 1700,823.912,,,\n'
        ",,total,,\n".encode(),
        workbook([HEADER, *BODY]),
        workbook([["Read me"]], [["Stock"], [], [None, *HEADER], *([None, *row] for row in BODY)]),
        workbook([HEADER, BODY[0]], [HEADER, [*BODY[1], None, None, None, "in the margin"]]),
    ],
    ids=lambda content: str(len(content)),
)
def test_spreadsheets_save_the_same_table_in_many_ways(content):
    assert described(content, list(EXPECTED)) == EXPECTED


@pytest.mark.parametrize("word", ["Ørsted", "€ 5", "Åsa Öberg", "Città", "Straße", "naïve", "©"])
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_one_accent_is_enough_wherever_it_stands(word, plain_rows):
    text = "name;by\n" + "".join(f"{n}.png;Smith\n" for n in range(plain_rows)) + f"a;{word}\n"
    for encoding in ("cp1252", "utf-8"):
        assert read_tables(text.encode(encoding))[0]["rows"][-1]["by"] == word


def test_a_workbook_gives_what_its_cells_show():
    cells = {
        "2024-02-01": datetime.datetime(2024, 2, 1),
        "0.3": 0.1 + 0.2,
        "1234567890123": 1234567890123,
        "12.50%": (0.125, "0.00%"),
        "-1234.50": (-1234.5, "#,##0.00"),
        "1.239": (1.239, "0.0"),
        "TRUE": True,
    }
    [table] = read_tables(
        workbook([["name", "a"], *([str(n), v] for n, v in enumerate(cells.values()))])
    )
    assert [row["a"] for row in table["rows"]] == list(cells)
    spanning = workbook([["name", "by"], ["a", "Dürer"], ["b"], ["c"]], merged="B2:B3")
    assert described(spanning, "abc") == {"a": {"by": "Dürer"}, "b": {"by": "Dürer"}, "c": {}}


def test_a_workbook_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("app.catalog.workbooks.MAX_CELLS", 10)
    with pytest.raises(TooLarge, match="cells"):
        read_tables(workbook([HEADER, *BODY]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Scan;year\na;1\n", "among 'Scan', 'year'"),
        (b"", "needs a header"),
        (b"name,a,a\nx,1,2\n", "two columns named 'a'"),
        (b"name,a\nx,1\nx,2\n", "line 3"),
        (b"name,a\nx,one, two\n", "line 2"),
        (b'name,a\nx,"open\ny,2\n', "line 3"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "Save it as .xlsx"),
        (workbook([HEADER])[:-40], "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read_tables(content)


def test_the_file_column_is_the_one_that_joins_or_that_was_chosen():
    table = b"Name,Filename,Scan\nRhino,a.png,s1\n"
    assert described(table, ["a.png"]) == {"a.png": {"Name": "Rhino", "Scan": "s1"}}
    assert described(table, ["s1.tif"], "scan") == {
        "s1.tif": {"Name": "Rhino", "Filename": "a.png"}
    }


@pytest.mark.parametrize(
    ("rows", "files"),
    [
        (["1.png", "box\\1.png"], {"all/box/1.png": 1, "bag/1.png": 0, "11.png": None}),
        (["plate 1.jpg"], {"a/plate 1.jpg": None, "b/plate 1.jpg": None}),
        (["plate 1.jpg"], {"plate 1.jpg": 0, "b/plate 1.jpg": None}),
        (["a"], {"a.png": None, "a.tif": None}),
        (["a", "a.tif"], {"a.png": 0, "a.tif": 1, "a.xmp": None}),
        (["a.png", "A.png"], {"a.png": 0, "A.png": 1, "a.PNG": None}),
        (["1998.1", "1998.10"], {"1998.1.tif": 0, "1998.10.tif": 1, "1998.tif": None}),
        (["D:/v1/p.png"], {"v2/p.png": None}),
    ],
)
def test_a_row_goes_to_one_file_or_to_none(rows, files):
    table = "name,row\n" + "".join(f"{name},{number}\n" for number, name in enumerate(rows))
    expected = {name: {} if row is None else {"row": str(row)} for name, row in files.items()}
    assert described(table.encode(), list(files)) == expected


def test_a_catalogue_speaks_for_its_own_folder_and_the_nearer_one_wins():
    def at(place, text):
        return Catalogue(read_tables(text.encode())[0], place)

    catalogues = [
        at("all.csv", "name,by,lot\na/1.png,anyone,7"),
        at("a/list.csv", "name,by\n1.png,Ann\nlost.png,Al"),
        at("b/lists/list.csv", "name,by\n1.png,Bo"),
        at("c/one.csv", "name,by,lot\n1.png,Cy,9"),
        at("c/two.csv", "name,by\n1.png,Di"),
    ]
    joined = join(
        catalogues, [Entry(name) for name in ("a/1.png", "b/in/1.png", "c/1.png", "d/1.png")]
    )
    a, b, c, d = joined.descriptions
    assert (a.metadata, b.metadata) == ({"by": "Ann", "lot": "7"}, {"by": "Bo"})
    assert c.metadata == {"lot": "9"} and "disagree on by" in c.note
    assert (d.metadata, d.has_row, joined.unused_rows) == ({}, False, ["lost.png"])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("823.912", 823.912),
        ("007", 7),
        ("12,50", 12.5),
        ("0,125", 0.125),
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("−1\xa0234,50", -1234.5),
        ("1,234,567", 1234567),
        ("1.25E+01", 12.5),
        ("１２．５", 12.5),
        *((text, None) for text in ("1,234", "12E3", "10.0.0.1", "c. 1700", "nan", "-", "", "1_0")),
    ],
)
def test_the_number_that_a_value_reads_as(text, number):
    assert number_in(text) == number
