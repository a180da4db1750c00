"""Trying a case on the page."""

import base64
import io
import socket
from datetime import UTC

import pytest
from helpers import WEATHER, need, save
from pages import each, fill
from tables import RATIO, customers_file, orders

import rulegen
from rulegen.model.columns.column import show
from rulegen.scoring.probes import probe_rows

pytestmark = pytest.mark.xdist_group("browser")


def raw_orders():
    def spell(row):
        return row | {"placed": None, "ts": row["placed"].replace(tzinfo=UTC).timestamp()}

    return [orders(), list(map(spell, orders()))]


@pytest.mark.parametrize("table", range(3))
@pytest.mark.parametrize("simplify", [False, True])
def test_the_form_agrees_with_the_reference_evaluator(opened, simplify, table):
    given = {"target": "bad", "derive": RATIO} if table else {}
    model = rulegen.learn([customers_file(), *raw_orders()][table], simplify=simplify, **given)
    rows = probe_rows(model._rule_set)
    found = opened(model).evaluate(
        """rows => rows.map((row) => {
          row.forEach((cell, i) => (document.getElementById(`field-${i}`).value = cell));
          document.getElementById("case").dispatchEvent(new Event("input"));
          const card = document.querySelector(".card.fired, .step.fired");
          const drawn = card.id.slice(5) || card.lastChild.textContent.match(/F\\d+/)[0];
          const listed = document.querySelector("tr.fired").id;
          return [document.getElementById("answer").dataset.rule, listed, drawn];
        })""",
        [["" if cell is None else show(cell) for cell in row.values()] for row in rows],
    )
    assert found == [[model._rule_set.match(row).id] * 3 for row in rows]


@pytest.mark.smoke
def test_the_path_is_marked_and_a_fallback_names_its_field(opened):
    page = opened(rulegen.learn(WEATHER))
    fill(page, outlook="sunny", humidity="high")
    assert each(page, ".on > .card .what") == ["All rows", "outlook = sunny", "humidity = high"]
    fill(page, humidity="High")
    assert each(page, ".on > .card .what") == ["All rows", "outlook = sunny"]
    assert page.get_attribute("#answer", "data-rule") in page.inner_text(".card.fired .stop")
    assert each(page, ".blamed", "e.labels[0].textContent") == ["humidity"]
    assert "Did you mean “\u2068high\u2069”?" in page.inner_text("#case")


def test_a_list_names_the_field_with_a_new_value(opened):
    page = opened(rulegen.learn(customers_file(), simplify=True))
    fill(page, plan="Pro")
    assert "plan" in each(page, ".blamed", "e.labels[0].textContent")


def tried(page, text):
    page.fill("#field-0", text)
    return page.get_attribute("#answer", "data-rule") or page.inner_text("#answer")


def predicted(model, text):
    return model.explain(save("one.tsv", f"x\tz\n{text}\t0\n"))[0].id


@pytest.mark.parametrize(
    ("spell", "read", "unread"),
    [
        (
            "{}",
            ["1.25", "1.250", "−2", "1e3", "inf", "NA", " 2 ", "१५००", "١.٥"],
            ["1,125", "0x10"],
        ),
        ("{:,.2f} €", ["5.463 €", "1,5", "1.500,50 €", "1500"], ["1,2,3", "12abc", "5%"]),
    ],
)
def test_numbers_are_read_as_predict_reads_them_or_not_at_all(opened, spell, read, unread):
    swap = str.maketrans(",.", ".,") if "€" in spell else {}
    lines = [
        f"{spell.format(x).translate(swap)}\tclass {x}" for x in [0.25, 1.25, 1.75, 1500.5] * 9
    ]
    model = rulegen.learn(save("t.tsv", "\n".join(["x\ty", *lines])))
    page = opened(model)
    for text in read:
        assert tried(page, text) == predicted(model, text), text
    for text in unread:
        assert "is not a number" in tried(page, text)


@pytest.mark.parametrize("pattern", ["{d}/{m}/2024", "2024-{m:02}-{d:02}"])
def test_dates_are_read_as_predict_reads_them_or_not_at_all(opened, pattern):
    rows = [[pattern.format(d=d, m=m), f"q{m // 3}"] for m in range(1, 13) for d in (1, 14, 28)]
    model = rulegen.learn(save("t.csv", [["x", "y"], *rows * 3]))
    page = opened(model)
    for text in [pattern.format(d=2, m=11), "2024-07-04", "2024-07-04 10:30", "N/A"]:
        assert tried(page, text) == predicted(model, text), text
    for text in ("2024-02-30", "31/02/2024", "soon", "03.04.2024"):
        assert "is not a date" in tried(page, text)


def test_the_answer_has_its_name_note_and_unit_and_enter_asks_for_it(opened):
    rows = [{"x": x % 2, "years": 2, "claims": 2 + 50_000 * (x % 2)} for x in range(80)]
    model = rulegen.learn(rows, "claims", exposure="years")
    page = opened(model.edit(name="R2=Fleet", note="R2=Ask first", answer="R2=30000"))
    assert "from 1 to 30,000 claims for each years" in page.inner_text("#lead")
    page.press("#field-0", "Enter")
    assert page.get_attribute("#answer", "data-rule") == "F1"
    page.locator("#field-0").press_sequentially("1")
    said = page.inner_text("#answer")
    assert all(text in said for text in ("30,000 claims for each years", "Fleet", "Ask first"))
    assert page.inner_text("#R2 .then") == "30,000"


def test_the_form_and_printing_in_firefox(tmp_path):
    program = need("firefox-esr")
    need(module="marionette_driver")
    from marionette_driver.marionette import Marionette
    from pypdf import PdfReader

    model = rulegen.learn(WEATHER)
    (tmp_path / "page.html").write_text(model.emit("html"), encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    firefox = Marionette(bin=program, port=port, headless=True, gecko_log=str(tmp_path / "log"))

    def typed(field, text):
        firefox.find_element("id", field).click()
        firefox.actions.sequence("key", "keyboard").send_keys(text).perform()

    try:
        firefox.start_session()
        firefox.navigate((tmp_path / "page.html").as_uri())
        typed("field-0", "overcast")
        assert "by rule R1" in firefox.find_element("id", "answer").text
        typed("filter", "sunny")
        assert firefox.find_element("id", "shown").text == "Showing 2 of 5."
        pdf = base64.b64decode(firefox._send_message("WebDriver:Print", {}, key="value"))
    finally:
        firefox.quit(in_app=False)
        firefox.cleanup()
    text = "\n".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages)
    assert text.count("outlook = rainy") == 4  # a branch, two rules and a fallback
    assert "Showing" not in text
