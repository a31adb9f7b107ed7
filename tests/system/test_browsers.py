"""The set-up for the tests of pages notices what it is there to notice."""

from selenium.webdriver.support.wait import WebDriverWait

from pages import cramped_cells, find, on, overflows, press, text
from support import HANG_SECONDS

FAULTY_PAGE = """<!doctype html><meta charset="utf-8">
<button onpointerdown="this.textContent = event.pointerType; broken()">untouched</button>
<table style="table-layout: fixed; width: 500px">
<tr><td style="width: 20px">spills<td style="width: 9px; overflow-wrap: anywhere">narrow<td>fine
</table>"""


@on("chromium-phone", "firefox-phone")
def test_errors_touches_and_bad_layouts_are_seen(browser, open_page, tmp_path):
    (tmp_path / "page.html").write_text(FAULTY_PAGE)
    open_page(tmp_path / "page.html")
    assert browser.execute_script("return innerWidth") == 390
    assert overflows(browser) and not overflows(browser, 600)
    assert cramped_cells(browser) == ["spills", "narrow"]
    press(browser, find(browser, "button")[0])
    (error,) = WebDriverWait(browser, HANG_SECONDS, 0.05).until(lambda _: browser.take_errors())
    assert "broken is not defined" in error and text(browser, "button") == "touch"
