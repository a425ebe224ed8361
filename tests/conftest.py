import os
import signal

import pytest

from app.parallel import cap_library_threads

cap_library_threads()
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each server would compile all its source anew
for name in list(os.environ):  # a developer's own deployment is not for tests
    if name.startswith("SHAPESEEK_") and not name.startswith("SHAPESEEK_TEST_"):
        del os.environ[name]

from app.catalog.warming import warm_up  # noqa: E402
from tests.serving import Server  # noqa: E402
from tests.stack import Stack  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        choices=["embedded", "shared", "milvus"],
        default="embedded",
        help="shared: PostgreSQL and S3. milvus: those and Milvus. See .ci/run.",
    )


def pytest_sessionstart():
    if "PYTEST_XDIST_WORKER" in os.environ:  # they share the compiling, and none repeats it
        warm_up()


@pytest.fixture(scope="session")
def stack(pytestconfig, tmp_path_factory):
    if pytestconfig.option.backend == "embedded":
        pytest.skip("needs --backend=shared or --backend=milvus")
    with Stack(tmp_path_factory.mktemp("stack")) as stores, pytest.MonkeyPatch.context() as patch:
        for name, value in stores.credentials.items():
            patch.setenv(name, value)
        stores.start_stores()
        yield stores


@pytest.fixture(scope="session")
def new_deployment(request):
    """Each call gives the settings of an empty deployment on the chosen back end."""
    backend = request.config.option.backend
    if backend == "embedded":
        return dict
    stack = request.getfixturevalue("stack")
    index = {"milvus_url": os.environ["SHAPESEEK_TEST_MILVUS_URL"]} if backend == "milvus" else {}
    return lambda: stack.new_deployment() | index


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_deployment):
    with Server(tmp_path_factory.mktemp("data"), **new_deployment()) as running:
        yield running


@pytest.fixture
def collection(server):
    """One that does not exist yet."""
    return server.collection()
