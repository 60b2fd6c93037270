"""The page in a real, headless Chromium."""

import os
import shutil
from importlib.util import find_spec

import pytest

from harness.report.html import render
from tests.report.made_up import AWKWARD, TIMES, awkward, compared, swept, wrong

pytestmark = pytest.mark.browser

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    give_up = pytest.fail if os.environ.get("HARNESS_REQUIRE_BROWSER") == "1" else pytest.skip
    names = ["chromium", "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        give_up("there is no Chromium on the PATH")
    if not find_spec("playwright"):
        give_up('Playwright is not installed; run pip install ".[browser]"')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Any console message, error, dialog or request for more fails the test."""
    file, events = tmp_path / "report.html", []
    page = browser.new_page(offline=True)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on("request", lambda request: events.append(request.url))

    def open_report(*results):
        file.write_text(render(results), "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [file.as_uri()]


def test_tables_sort_by_value_with_blanks_last(visit):
    page = visit(compared(more=[wrong()]))

    def click(title, column):
        table = page.get_by_role("group", name=title)
        table.get_by_role("button", name=column).click()
        return table.locator(".name").all_text_contents()

    # As text, 100 µs and 2.00 ms would come before 9.00 µs.
    assert click("Is it faster?", "per step") == ["fast", "numpy", "slow"]
    assert click("Is it faster?", "per step") == ["slow", "numpy", "fast"]
    assert click("Is it right?", "implementation") == ["cheat", "fast", "numpy", "slow"]
    assert [click("Is it right?", "cases")[-1] for _ in range(2)] == ["cheat", "cheat"]


def test_awkward_names_are_shown_not_run(visit):
    page = visit(awkward(), swept())
    assert set(AWKWARD) <= set(page.locator(".name").all_inner_texts())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_thirty_plugins_fit_a_phone_in_the_dark(visit):
    times = {f"class/{'long_name_' * (i % 9)}{i}.py": 1e-5 * (i + 1) for i in range(27)} | TIMES
    page = visit(compared(times, [wrong(detail="x" * 300)], pictures=True))
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def brightness(selector, part):
        colour = page.eval_on_selector(selector, f"element => getComputedStyle(element).{part}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    assert brightness("body", "backgroundColor") < 40 and brightness("svg text", "fill") > 200
    assert brightness('svg [style*="stroke: #000000"]', "stroke") > 200
    assert page.locator('svg use[style*="#000000"]').count() == 0  # A marker would stay black.

    table = page.get_by_role("group", name="Is it faster?")
    assert table.evaluate("table => { table.scrollLeft = 999; return table.scrollLeft }") > 50
    assert table.locator(".name").first.bounding_box()["x"] >= 0


def test_every_chart_has_a_name_that_tells_what_it_shows(visit):
    page = visit(compared(pictures=True), swept())
    names = [chart.get_attribute("aria-label") for chart in page.locator("svg[role=img]").all()]
    assert len(names) == page.locator("svg").count() and all(". " in name for name in names)
    assert "Speed-up over numpy. fast: 11.1x; numpy: baseline; slow: 20.0x slower" in names


def test_a_replay_command_is_copied_by_keyboard(visit):
    page = visit(compared(more=[wrong()]))
    page.evaluate("document.oncopy = () => { window.copied = getSelection().toString() }")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("window.copied") == "harness check"


def test_in_print_a_heading_stays_with_its_chart(visit):
    page = visit(compared(pictures=True))
    page.emulate_media(media="print")
    # Columns break as pages do, and can be measured.
    stranded = """height => {
        document.body.style.cssText = `columns: 700px auto; width: 700px; height: ${height}px`;
        const page = (element) => Math.floor(element.getBoundingClientRect().left / 700);
        return [...document.querySelectorAll("section:has(svg)")].filter(
            (section) => page(section.querySelector("h2")) !== page(section.querySelector("svg"))
        ).length;
    }"""
    page.set_viewport_size({"width": 700, "height": 900})
    assert [page.evaluate(stranded, height) for height in range(600, 1100, 50)] == [0] * 10
