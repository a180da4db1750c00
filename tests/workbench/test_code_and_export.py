"""The Code tab and the Export menu."""

import html
import json
import re
from pathlib import Path

import pytest
from helpers import module, read_rows, save
from tables import customers_file

from rulegen.targets import TARGETS
from rulegen.workbench.views import code
from rulegen.workbench.views.export import EXPORTS

SMALL = {"max_rules": 4, "no_estimate": True}


def copied(response):
    return [json.loads(text) for text in re.findall("data-copy='([^']*)'", response.text)]


def shown(response):
    blocks = re.findall(r"(?s)<code>(<span.*?)</code></pre>", response.text)
    return [html.unescape(re.sub("<[^>]*>", "", block)) for block in blocks]


def odd_table(value):
    rows = [[value, "yes"], ["plain", "no"]] * 20
    return save("odd.csv", [["</pre><script>", "it's"], *rows])


def test_the_code_is_what_the_model_emits_and_users_text_stays_text(client):
    browser = client(odd_table("<b>'x'&amp;"), **SMALL)
    browser.post("/code/dialect", json={"dialect": "postgres"})
    model, response = browser.workspace.current.model, browser.get("/code")
    wanted = [model.emit("python"), model.emit("sql", dialect="postgres")]
    assert copied(response) == shown(response) == wanted
    assert "<script>" not in response.text
    assert browser.post("/code/dialect", json={"dialect": "oracle"}).status_code == 400


def test_a_dialect_that_refuses_says_why_and_the_python_stays(client):
    response = client(odd_table("a"), **SMALL).get("/code?dialect=bigquery")
    assert len(copied(response)) == 1
    assert re.search('code-refusal"[^>]*>[^<]*bigquery', response.text, re.IGNORECASE)


def test_verify_finds_wrong_code_and_never_vouches_for_what_it_did_not_run(client, monkeypatch):
    browser = client(odd_table("a"), **SMALL)
    verdicts = browser.get("/code/verify?dialect=snowflake").text
    assert verdicts.count("agrees on") == 1
    assert "not run, as it needs a Snowflake server" in verdicts
    true_source = code._source

    def wrong_source(*arguments):
        return code.Source(re.sub("""(['"])yes""", r"\1no", true_source(*arguments).text))

    monkeypatch.setattr(code, "_source", wrong_source)
    verdicts = browser.get("/code/verify").text
    assert "agrees" not in verdicts
    assert "Python DIFFERS" in verdicts
    assert "SQL on SQLite DIFFERS" in verdicts


def test_every_target_downloads_under_a_name_of_its_own(client):
    browser = client(customers_file(), holdout="25%", **SMALL)
    assert EXPORTS.keys() == TARGETS.keys()
    files = {name: browser.get(f"/export/{name}?select=shop.orders") for name in TARGETS}
    names = {file.headers["Content-Disposition"].partition("=")[2] for file in files.values()}
    assert len(names) == len(TARGETS)
    assert {"churn_rules.py", "churn_rules.xlsx", "ChurnRules.java"} < names
    assert "class ChurnRules" in files["java"].text
    assert "source('shop', 'orders')" in files["dbt"].text
    assert files["html"].text == browser.workspace.current.model.emit("html")
    assert "Holdout" in files["html"].text
    assert not set(Path().iterdir()) - {Path("customers.csv")}


@pytest.mark.parametrize("path", ["tree", "dbt?select=a b", "nothing"])
@pytest.mark.sweep
def test_a_refusal_is_no_download(client, path):
    browser = client(customers_file(), simplify=True, **SMALL)
    response = browser.get(f"/export/{path}")
    assert response.status_code == 400
    assert "Content-Disposition" not in response.headers
    assert "An ordered list has no tree" in browser.get("/export").text


def test_code_is_verified_and_downloaded_in_the_browser(served, page):
    server = served(data := customers_file(), **SMALL)
    model = server.workspace.current.model
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(server.address + "#tab=code")
    page.select_option("#code-dialect", "sqlite")
    page.wait_for_selector("#export-dialect [value=sqlite][selected]", state="attached")
    page.settle()
    page.click("#code-verify")
    page.wait_for_selector(".code-agrees")
    assert page.locator(".code-agrees b").all_inner_texts() == ["Python", "SQL on SQLite"]
    page.click("#code-copy-sql")
    assert page.evaluate("navigator.clipboard.readText()") == model.emit("sql", dialect="sqlite")
    with page.expect_download() as download:
        page.click("#code-download-python")
    generated = module(download.value.path().read_text())
    assert [generated.predict(row) for row in read_rows(data)] == model.predict(data)


def test_the_menu_works_by_keyboard_and_shows_a_refusal_in_place(served, page):
    rows = [{"x": "bell\x07", "it's": "yes"}, {"x": "plain", "it's": "no"}] * 20
    page.goto(served(rows, **SMALL).address)
    page.click("#export-open")
    page.click("#export-pmml")
    assert "U+0007" in page.inner_text("#export-pmml ~ .export-refusal:not(:empty)")
    page.keyboard.press("Escape")
    page.press("#export-open", "Enter")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "it_s_rules.md"
    page.wait_for_selector("#export-menu", state="hidden")
