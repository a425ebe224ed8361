import pytest

from app import synthetic
from tests.serving import encoded
from tests.web.browsing import CHROMIUM, TIMEOUT_MS, chromium


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop while it lives
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, server):
    """Opens a view. A script's error, a breach of the policy or another host fails the test."""
    contexts, faults = [], []

    def open_view(view, on=server, **device):
        def check_host(request):
            if not request.url.removeprefix("blob:").startswith(on.url):
                faults.append(request.url)

        def check_message(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", check_message)
        page.on("request", check_host)
        page.goto(f"{on.url}/#/{view}")
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def marks(server):
    """Marks 1 to 6, which no test changes."""
    collection = server.collection()
    for seed in range(1, 7):
        collection.add(encoded(synthetic.mark(seed)), f"m{seed}", f"mark-{seed}.png", year=seed)
    return collection
