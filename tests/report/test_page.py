"""The HTML page, in a real browser."""

import shutil
from pathlib import Path

import pytest
from helpers import WEATHER, need
from tables import customers_file, noise

import rulegen
from rulegen.check.probes import probe_rows
from rulegen.model.columns import show

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    need(module="playwright")
    from playwright.sync_api import sync_playwright

    program = need(shutil.which("chromium-browser") or "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser):
    page, trouble = browser.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on(
        "request", lambda request: request.url.startswith("file:") or trouble.append(request.url)
    )

    def open_page(model):
        Path("page.html").write_text(model.emit("html"), encoding="utf-8")
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield open_page
    page.close()
    assert not trouble


def shown(page):
    return page.eval_on_selector_all("#table tbody tr:not([hidden])", "rows => rows.map(r => r.id)")


@pytest.mark.parametrize("simplify", [False, True])
def test_the_form_agrees_with_the_reference_evaluator(opened, simplify):
    model = rulegen.learn(customers_file(), simplify=simplify)
    rows = probe_rows(model._rule_set)
    found = opened(model).evaluate(
        """rows => rows.map((row) => {
          row.forEach((cell, i) => (document.getElementById(`field-${i}`).value = cell));
          document.getElementById("case").dispatchEvent(new Event("input"));
          const marked = document.querySelector("tr.fired");
          return [document.getElementById("answer").dataset.rule, marked.id];
        })""",
        [["" if cell is None else show(cell) for cell in row.values()] for row in rows],
    )
    assert found == [[model._rule_set.match(row).id] * 2 for row in rows]


def test_the_columns_that_matter_most(opened):
    shares = opened(rulegen.learn(WEATHER)).inner_text("#importance table").split()
    assert shares == ["windy", "36.9%", "humidity", "36.9%", "outlook", "26.2%"]


def test_markup_stays_text(opened):
    name, values = (
        "<script>alert(1)</script>",
        ['"><img src=x onerror=alert(1)>', "</script><!--<script>"],
    )
    page = opened(rulegen.learn([{name: v, f"{name}y": v} for v in values] * 9))
    page.fill("#field-0", values[1])
    assert values[1] in page.inner_text("#answer")
    assert f"{name} = {values[1]}" in page.inner_text("#table")
    assert page.locator("script, img").count() == 1


def test_sorting_filtering_and_links_work_by_keyboard(opened):
    page = opened(rulegen.learn(WEATHER))
    page.get_by_role("button", name="Lift").press("Enter")
    assert shown(page) == ["R3", "R4", "R1", "R2", "R5"]
    page.fill("#filter", "sunny")
    assert shown(page) == ["R4", "R5"]
    page.locator("#leaf-R1 a").press("Enter")
    assert page.is_visible("#R1")


def test_a_large_tree_starts_folded_and_fits_a_phone(opened):
    page = opened(rulegen.learn(noise(600), algorithm="id3"))
    page.set_viewport_size({"width": 380, "height": 700})
    assert not page.is_visible("#leaf-R100")
    page.locator("#R100 a").press("Enter")
    assert page.is_visible("#leaf-R100")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
