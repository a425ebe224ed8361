"""One walk through the page in Debian's Firefox, which Playwright cannot drive."""

import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from app import synthetic
from tests.service.samples import mark, workbook, zipped
from tests.serving import encoded, wait_for
from tests.web.browsing import write_folder

webdriver = pytest.importorskip("selenium.webdriver")
FIREFOX, DRIVER = shutil.which("firefox-esr"), shutil.which("geckodriver")


@pytest.fixture
def firefox(tmp_path):
    if not (FIREFOX and DRIVER):
        pytest.skip("firefox-esr or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.set_window_size(1280, 900)
        driver.implicitly_wait(60)
        yield driver


def test_a_catalogue_is_imported_corrected_searched_and_undone(firefox, collection, tmp_path):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def saying(text, tag="*"):
        path = f"//{tag}[text()[contains(., '{text}')]][not(ancestor-or-self::*[@hidden])]"
        return firefox.find_element("xpath", path)

    slant = np.array([[-0.8, 0.25, 400], [0.2, 0.85, 20], [0.0002, 0.0001, 1]])
    query = encoded(cv2.warpPerspective(255 - synthetic.mark(5), slant, (520, 440)))
    table = workbook([["File", "id", "by"], ["a", "a", "Dürer"]])
    marks = zipped({"Acme/a.png": mark(5), "Orbit/b.png": mark(3), "list.xlsx": table})
    write_folder(tmp_path, {"marks.zip": marks, "query.png": query})

    firefox.get(f"{collection.server.url}/#/collections")
    saying("New collection", "button").click()
    find("[aria-label=Name]").send_keys(collection.name)
    find("dialog [multiple]").send_keys(str(tmp_path / "marks.zip"))
    find("[placeholder*=brand]").send_keys("brand", webdriver.Keys.ENTER)
    saying("Download CSV", "button")
    import_address = firefox.current_url

    collection.request("PATCH", "/images/a", json={"metadata": {"code": 10**19 + 1}})
    saying("Open the collection").click()
    find(".tile").click()
    saying("Edit", "button").click()
    assert find("[aria-label='Value of code']").get_property("value") == str(10**19 + 1)
    find("[aria-label='Value of code']").send_keys("7", webdriver.Keys.ENTER)
    saying(f"code: {10**19 + 1}7", "small")

    saying("Search it").click()
    find(".dropzone.large input").send_keys(str(tmp_path / "query.png"))
    assert "Acme" in find(".match h3").text
    saying("Download CSV", "button").click()
    saved = tmp_path / f"{collection.name}-matches.csv"
    assert "Dürer" in wait_for(lambda: saved.exists() and saved.read_text("utf-8-sig"), 60)

    find(".match > button").click()
    find(".overlay img + img")
    views = []
    for key in (webdriver.Keys.HOME, webdriver.Keys.END):
        find("[type=range]").send_keys(key)
        shot = Image.open(io.BytesIO(find(".overlay").screenshot_as_png)).convert("L")
        views.append(np.ravel(shot))
    assert 0.9 < np.corrcoef(views)[0, 1] < 1
    saying("Search with the stored place").click()
    saying("Acme/a.png", "h1")
    firefox.back()
    saying("query.png", "h1")
    find(".match")
    drag = webdriver.ActionChains(firefox).move_to_element_with_offset(find(".surface"), -150, -150)
    drag.click_and_hold().move_by_offset(300, 300).release().perform()
    saying("Box at")
    assert "region=" in firefox.current_url

    firefox.get(import_address)
    saying("Undo", "button").click()
    find("dialog .danger").click()
    saying("Deleted 2", "button")
    assert collection.images() == []
