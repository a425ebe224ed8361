"""What an operator sees: metrics, the log, overload, a memory cap, and stopping."""

import http.client
import json
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.context import THREADS
from app.limits import MB
from benchmarks.bad_input import past_the_limits
from tests.imaging.saved_forms import vector_pdf
from tests.service.samples import book, mark, turned
from tests.serving import Server, checked, problem, wait_for


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("watched"), log_level="info", max_waiting=1)
    server.log = server.data / "log"
    with server.log.open("w") as log:
        server.process = server.launch("serve", stderr=log)
    yield server.wait_until_ready()
    server.stop()


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_count_requests_by_route_and_name_no_collection(watched):
    collection = watched.collection()
    labels = {"method": "POST", "route": "/v1/collections/{collection}/images", "status": "201"}
    names = {"shapeseek_request_seconds_count": labels, "shapeseek_images": {}}
    before = [metric(watched, name, **names[name]) for name in names]
    collection.add(mark(1))
    assert [metric(watched, name, **names[name]) - 1 for name in names] == before
    assert metric(watched, "shapeseek_workers") == 1
    assert collection.name not in watched.http.get("/metrics").text


def test_each_request_has_a_line_in_the_log_under_the_id_of_its_answer(watched):
    given = watched.http.get("/v1/jobs/a%0Ab", headers={"X-Request-Id": "from-the-proxy"})
    made = watched.http.get("/v1/jobs", headers={"X-Request-Id": 'not "usable"'})
    assert given.headers["x-request-id"] == "from-the-proxy"
    wait_for(lambda: made.headers["x-request-id"] in watched.log.read_text())
    greeting, *lines = watched.log.read_text().splitlines()
    by_id = {entry.get("request_id"): entry for entry in map(json.loads, lines)}
    assert watched.url in greeting and by_id[made.headers["x-request-id"]]["status"] == 200
    assert by_id["from-the-proxy"]["path"] == "/v1/jobs/a\nb"


def test_too_much_work_is_turned_away_and_the_probe_is_not(watched):
    collection, long_book, count = watched.collection(), book(*[1] * 30), 4 * THREADS

    def upload(number):
        return collection.request("PUT", f"/images/{number}", files={"file": long_book})

    with ThreadPoolExecutor(count) as pool:
        uploads = [pool.submit(upload, number) for number in range(count)]
        refusal = wait_for(lambda: [u for u in uploads if u.done() and u.result().is_error])[0]
        assert checked(watched.http.get("/healthz"))
    assert "too much work" in problem(refusal.result(), 503)
    assert refusal.result().headers["retry-after"] == "1"
    stored = sum(upload.result().is_success for upload in uploads)
    assert THREADS < stored == len(collection.images())


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_input_past_a_limit_is_refused_in_little_memory(watched):
    collection = watched.collection()
    collection.add(mark(1), "one")
    [serving] = psutil.Process(watched.process.pid).children()
    cap = serving.memory_info().data + 300 * MB
    uncapped = resource.prlimit(serving.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    try:
        for case in past_the_limits():
            refusal = collection.request("POST", case.route, files=case.form)
            assert refusal.is_client_error, case.title
            assert case.cause in problem(refusal, refusal.status_code), case.title
    finally:
        resource.prlimit(serving.pid, resource.RLIMIT_DATA, uncapped)
    assert collection.found(turned(1)) == ["one"]


def test_a_parameter_with_two_values_is_refused(watched):
    for query, fields in (("?page=1&page=2", {}), ("?page=1", {"page": "2"})):
        answer = watched.http.post(f"/v1/preview{query}", files={"file": mark(1)}, data=fields)
        assert "'page' is given twice" in problem(answer, 422)
    checked(watched.http.post("/v1/preview?page=1&page=1", files={"file": mark(1)}))


@pytest.mark.slow
def test_a_small_pdf_that_asks_for_gigabytes_is_refused_while_others_go_on(watched):
    def preview(content):
        return watched.http.post("/v1/preview", files={"file": vector_pdf(content)})

    [serving] = psutil.Process(watched.process.pid).children()
    before = serving.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        greedy = pool.submit(preview, b"0 0 m 9 9 l S " * 12_000_000)
        wait_for(lambda: any("app.drawing" in child.cmdline() for child in serving.children()))
        checked(preview(b"0 0 9 9 re f"))
        assert not greedy.done()
    assert "to draw" in problem(greedy.result(), 413)
    assert serving.memory_info().rss < before + 200 * MB


def test_sigterm_lets_a_request_finish_and_ends_every_process(watched):
    family = psutil.Process(watched.process.pid).children(recursive=True)
    connection = http.client.HTTPConnection(watched.url.removeprefix("http://"))
    request = watched.http.build_request(
        "POST", "/v1/collections/c/images", files={"file": mark(1)}
    )
    body = request.read()
    connection.request("POST", request.url.path, body[:100], dict(request.headers))
    checked(watched.http.get("/healthz"))  # so the upload has been taken up

    watched.process.terminate()
    wait_for(lambda: not any(c.status == psutil.CONN_LISTEN for c in family[0].net_connections()))
    connection.send(body[100:])
    assert connection.getresponse().status == 201
    assert watched.process.wait() == 0
    wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
