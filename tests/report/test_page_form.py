"""Trying a case on the page."""

from datetime import UTC

import pytest
from helpers import WEATHER, save
from pages import each, fill
from tables import RATIO, customers_file, orders

import rulegen
from rulegen.check.probes import probe_rows
from rulegen.model.columns import show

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


@pytest.mark.parametrize(("point", "unclear"), [(".", "1,125"), (",", "1.125")])
def test_numbers_are_read_as_predict_reads_them_or_not_at_all(opened, point, unclear):
    values = [0.25, 1.25, 1.75, 1500.5] * 9
    lines = [f"{str(x).replace('.', point)}\tclass {x}" for x in values]
    model = rulegen.learn(save("t.tsv", "\n".join(["x\ty", *lines])))
    page = opened(model)
    clear = ["1,25", "1.25", f"1{point}250", "1.234,5", "1,234.5", "1 234", "1'234", "−2", "1e3"]
    for text in [*clear, "inf", "NA", " 2 ", ",5"]:
        assert tried(page, text) == predicted(model, text), text
    assert "could mean" in tried(page, unclear)
    for text in ("1,2,3", "12abc", "0x10", "5%"):
        assert "is not a number" in tried(page, text)


@pytest.mark.parametrize("pattern", ["{d}/{m}/2024", "2024-{m:02}-{d:02}"])
def test_dates_are_read_as_predict_reads_them_or_not_at_all(opened, pattern):
    rows = [[pattern.format(d=d, m=m), f"q{m // 3}"] for m in range(1, 13) for d in (1, 14, 28)]
    model = rulegen.learn(save("t.csv", [["x", "y"], *rows * 3]))
    page = opened(model)
    clear = [pattern.format(d=2, m=11), "2024-07-04", "2024-07-04 10:30", "25.12.2024"]
    for text in [*clear, "Jul 4, 2024", "2024/7/4", "4 March 2024", "N/A"]:
        assert tried(page, text) == predicted(model, text), text
    for text in ("2024-02-30", "31/02/2024", "soon"):
        assert "is not a date" in tried(page, text)
    assert "could mean" in tried(page, "03.04.2024")
