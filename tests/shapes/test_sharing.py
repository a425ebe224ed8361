import threading

import pytest

from app.runtime import kernel, sharing
from app.runtime.sharing import shared_map


def test_results_come_in_order_and_each_item_is_done_once():
    done = []

    def square(number):
        done.append(number)
        threading.Event().wait(0.001 * (number % 3))
        return number**2

    assert list(shared_map(square, range(30))) == [number**2 for number in range(30)]
    assert sorted(done) == list(range(30))
    assert list(shared_map(square, [])) == []


def test_an_idle_helper_takes_an_item():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(shared_map(lambda _: meeting.wait(), "ab")) == [0, 1]


def test_busy_helpers_are_not_waited_for():
    release, here = threading.Event(), threading.get_ident()
    occupying = shared_map(lambda waits: waits and release.wait(30), [False] + [True] * 8)
    next(occupying)
    assert set(shared_map(lambda _: threading.get_ident(), range(5))) == {here}
    occupying.close()
    release.set()


def test_nothing_is_offered_while_every_core_is_occupied(monkeypatch):
    monkeypatch.setattr(sharing, "CORES", 1)

    def thread_after_a_pause(_):
        threading.Event().wait(0.01)
        return threading.get_ident()

    with sharing.occupying_a_core():
        assert set(shared_map(thread_after_a_pause, range(4))) == {threading.get_ident()}


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(shared_map(lambda number: 1 / number, [1, 2, 0, 3]))


def test_a_kernels_cache_goes_stale_with_any_file_that_it_imports(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    sources = {"top": "from app.middle import A", "middle": "import app.low as low", "low": "A = 1"}
    for name, source in {**sources, "unrelated": ""}.items():
        (tmp_path / "app" / f"{name}.py").write_text(source)
    monkeypatch.setattr(kernel, "_ROOT", tmp_path)

    def digest_after_editing(name):
        (tmp_path / "app" / f"{name}.py").write_text("A = 2")
        return kernel._digest_with_imports.__wrapped__("app.top")

    before = kernel._digest_with_imports.__wrapped__("app.top")
    assert digest_after_editing("unrelated") == before != digest_after_editing("low")
