"""Requests that schemathesis makes up from the OpenAPI schema, valid and not."""

import subprocess
import sys

import pytest

from tests.service.samples import mark
from tests.serving import Server

pytest.importorskip("schemathesis")
pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_schema_conformance"
# Without these, nearly every request would end at a collection that does not exist.
CONFIGURATION = """
[parameters]
"path.collection" = "fuzzed"

[[operations]]
include-name = "DELETE /v1/collections/{collection}"
parameters = { "path.collection" = "doomed" }

[[operations]]
include-method = ["GET", "PATCH"]
include-path-regex = "/images/"
parameters = { "path.id" = "one" }

[[operations]]
include-path-regex = "/search$"
parameters = { "query.image_id" = "one" }

[[operations]]
include-path-regex = "/compare"
parameters = { "query.collection" = "fuzzed", "query.a_id" = "one", "query.b_id" = "one" }
"""


def test_no_request_gets_a_5xx_or_an_answer_that_breaks_the_schema(new_deployment, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with Server(tmp_path / "data", worker=False, **new_deployment()) as server:
        server.collection("fuzzed").add(mark(1), "one")
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += [f"--checks={CHECKS}", "--phases=coverage,fuzzing,stateful", "--max-examples=50"]
        command += ["--seed=1", "--suppress-health-check=all", "--request-timeout=120"]
        assert subprocess.run(command, cwd=tmp_path).returncode == 0
