"""What the migration from schema 0003 makes of metadata and of a waiting import."""

import json
import shutil
import sqlite3
from contextlib import closing

from tests.operations.make_data_folder import KEPT
from tests.service.samples import parts
from tests.serving import Server, wait_for


def test_earlier_metadata_is_found_kept_and_mended(tmp_path):
    shutil.unpack_archive(KEPT / "schema-0003-extractor-1.tar.xz", tmp_path)
    with closing(sqlite3.connect(tmp_path / "records.db")) as records, records:
        earlier = {"year": "1801", "no": 1998.1, "by": "Du\u0308rer"}
        records.execute("UPDATE images SET metadata = ? WHERE id = 'm1'", [json.dumps(earlier)])
        [[task]] = records.execute("SELECT parameters FROM job_parameters")
        task = json.loads(task) | {"table": {"waiting.png": {"year": 1700}}}
        records.execute("UPDATE job_parameters SET parameters = ?", [json.dumps(task)])

    with Server(tmp_path) as server:
        marks = server.collection("marks")
        [waiting] = wait_for(lambda: marks.images(name="waiting.png"))
        assert waiting["metadata"] == {"year": 1700}
        [image] = marks.images(filter='{"year": {"gte": 1800}, "by": "Dürer"}', q="DÜR")
        assert image["metadata"] == earlier

        files = parts({image["name"]: marks.request("GET", "/images/m1/file").content})
        table = ("metadata_csv", ("list.csv", b"name,no,by\n1.png,1998.10,Durer"))
        _, [result] = marks.run("/imports", files=[*files, table])
        assert result["image"]["metadata"] == earlier | {"no": "1998.10"}
        assert result["note"] == "It keeps its corrected by."
