"""The ordered rules of the workbench, the bar that adds one, and their previews."""

from pathlib import Path

import pandas as pd
import pytest

import rulegen

expect = pytest.importorskip("playwright.sync_api").expect

PAYMENTS = Path(__file__).parents[2] / "examples" / "payments" / "payments.csv"
POLICY = """CASE
  WHEN amount > 700 THEN 'review'
  WHEN amount > 1000 AND channel = 'web' THEN 'review'
  WHEN last_hour >= 3 AND amount <= 700 THEN 'review'
  WHEN last_hour > 3 AND shop = 'food' THEN 'block'
  ELSE 'pass' END"""


@pytest.fixture(scope="module")
def tables():
    payments = pd.read_csv(PAYMENTS)
    return payments[:3000], payments[3000:]


@pytest.fixture
def policy(tables, tmp_path):
    """The options that open an imported policy, with a holdout."""
    (tmp_path / "policy.sql").write_text(POLICY)
    rules = rulegen.load(tmp_path / "policy.sql", tables[0], target="fraud", positive="yes")
    return {"data": tables[0], "rules": rules, "holdout": tables[1]}


def rows_and_rate(payments):
    return [f"{len(payments):,}", f"{(payments.fraud == 'yes').mean():.1%}"]


def recount(tables, query):
    return [text for table in tables for text in rows_and_rate(table.query(query))]


def listed_figures(page, rule_id):
    return page.locator(f"#listed-{rule_id} :is(.rows, .headline)")


def test_rules_are_audited_selected_filtered_and_dropped(served, page, policy, tables):
    page.goto(served(**policy).address)
    expect(listed_figures(page, "R3")).to_have_text(
        recount(tables, "last_hour >= 3 and amount <= 700")
    )
    matching = len(tables[0].query("amount > 1000 and channel == 'web'"))
    expect(page.locator("#listed-R2 .matches")).to_have_text(str(matching))
    expect(page.locator("#listed-R2 .finding")).to_contain_text("goes first to R1")

    page.fill("#rule-filter", "amount <= 700 last")
    expect(page.locator(".ordered tbody tr:visible > th")).to_have_text(["R3"])
    page.fill("#rule-filter", "")
    page.click("#listed-R1 > th")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#listed-R2")).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Delete")
    expect(page.locator(".ordered tbody tr > th")).to_have_count(4)
    expect(page.locator("#listed-R3")).to_be_focused()


def test_a_rule_is_completed_previewed_and_added(served, page, policy, tables):
    server = served(**policy)
    page.goto(server.address)
    field = page.get_by_role("combobox", name="Add a rule")
    for typed, suggestion in [("chan", "channel"), ("= w", "web")]:
        field.press_sequentially(typed)
        expect(page.locator("#rule-suggestions [aria-selected] bdi")).to_have_text(suggestion)
        expect(page.locator(".add-rule .refusal")).to_have_count(0)
        field.press("Enter")
    field.press_sequentially("and amount < 30")
    query = "channel == 'web' and amount < 30"
    expect(page.locator(".new-rule td")).to_have_text(recount(tables, query))
    taken = [str(len(table.query(f"{query} and last_hour >= 3"))) for table in tables]
    expect(page.locator(".effect [data-rule=R3] td:not(:empty)")).to_have_text(taken)
    assert len(server.workspace.steps) == 1

    field.press("Enter")
    expect(listed_figures(page, "R5")).to_have_text(recount(tables, query))
    expect(field).to_have_value("")


def test_a_threshold_is_stepped_previewed_and_moved(served, page, policy, tables):
    page.goto(served(**policy).address)
    page.click("#listed-R1 .threshold")
    expect(page.locator(".moving .shared")).to_contain_text("stands in R3")
    page.keyboard.press("ArrowDown")
    expected = recount(tables, "amount > 690")
    expect(page.locator(".moving [data-rule=R1] td").nth(1)).to_have_text(expected[1])
    page.keyboard.press("Enter")
    expect(page.locator("#listed-R3 .threshold")).to_have_text(["3", "690"])
    expect(listed_figures(page, "R1")).to_have_text(expected)


def test_a_long_list_is_reached_by_filter_and_by_keyboard(served, page, tables, tmp_path):
    cases = " ".join(f"WHEN amount <= {amount} THEN 'review'" for amount in range(1, 151))
    (tmp_path / "long.sql").write_text(f"CASE {cases} ELSE 'pass' END")
    rules = rulegen.load(tmp_path / "long.sql", tables[0], target="fraud", positive="yes")
    page.goto(served(tables[0], rules).address)
    page.fill("#rule-filter", "R149")
    expect(page.locator(".ordered tbody tr:visible > th")).to_have_text(["R149"])
    page.fill("#rule-filter", "")
    page.click("#listed-R1 > th")
    page.keyboard.press("End")
    expect(page.locator("#listed-F1")).to_be_focused()
    expect(page.locator("#listed-F1")).to_be_in_viewport()


def test_the_clicked_threshold_moves_where_another_has_the_same_number(client, policy):
    app = client(**policy)
    at_least_3 = {"column": "last_hour", "stored": "2.9999999999999996", "value": "2"}
    edits = app.get("rule_list/move", query_string=at_least_3).json["edits"]
    rules = policy["rules"].edit(**edits).emit("text")
    assert "last_hour ≥ 2" in rules
    assert "last_hour > 3" in rules


def draft(app, text, answer=""):
    return app.get("rule_list/draft", query_string={"text": text, "answer": answer}).json


def test_a_draft_gets_a_hint_a_refusal_or_its_edit(client, policy):
    app = client(**policy)
    assert draft(app, "channel = w", "review") == {"hint": "Choose a value."}
    assert "No row can pass" in draft(app, "amount > 5 and amount < 2", "review")["error"]
    assert draft(app, "amount > 5 -> hold", "review")["edits"] == {"add": "amount > 5 -> hold"}


def test_alerts_say_whether_a_draft_keeps_the_budget(client, tables):
    app = client(tables[0], positive="yes", budget="5%", no_estimate=True)
    assert "over the budget of 5%" in draft(app, "amount > 0", "yes")["html"]
    assert "Within the budget" in draft(app, "amount > 0", "no")["html"]
    assert "cutoff-button" not in app.get("rule_list").text


def test_a_tree_gets_the_bar_with_its_cutoff(client, tables):
    app = client(tables[0], positive="yes", no_estimate=True)
    part = app.get("rule_list").text
    assert f"Cutoff</span> {rows_and_rate(tables[0])[1]}" in part
    assert "<table" not in part
    assert app.get("rule_list/cutoff?value=57.1").json["edits"] == {"cutoff": 0.571}
    assert "hint" in app.get("rule_list/cutoff?value=120").json


def test_a_quantity_takes_its_answer_from_the_rows_of_the_draft(client, tables):
    app = client(tables[0], target="amount", no_estimate=True)
    answer = draft(app, "shop = food")["edits"]["add"].partition("->")[2]
    assert float(answer) == pytest.approx(tables[0].query("shop == 'food'").amount.mean(), rel=0.01)


def test_users_text_stays_text(client):
    values = ["<script>a", '"><script>b'] * 30
    table = pd.DataFrame({"<script>": values, '"><script>': range(60), "y": values})
    rules = rulegen.learn(table, simplify=True, no_estimate=True)
    rules = rules.edit(table, add='"""><script>" > 50 -> <script>a', name="R1=<script>")
    app = client(table, rules=rules)
    pages = [app.get("rule_list").text, draft(app, '"<script>" is present', values[0])["html"]]
    for text in pages:
        assert "&lt;script&gt;" in text
        assert "<script>" not in text
