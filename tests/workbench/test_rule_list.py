"""The ordered rules of the workbench, the bar that adds one, and their previews."""

from pathlib import Path

import pandas as pd
import pytest

import rulegen
from rulegen.workbench.lists.rows import rule_table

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


def test_keys_typed_straight_after_a_click_on_a_threshold_all_count(served, page, policy):
    page.goto(served(**policy).address)
    page.settle()
    page.route("**/rule_list/*", lambda request: None)  # the server never answers
    page.click("#listed-R1 .threshold")
    page.keyboard.type("55")
    expect(page.locator(".moving [name=value]")).to_have_value("55")


@pytest.fixture
def bands(tables):
    shares = "block 3%, review 10%, pass"
    options = {"positive": "yes", "holdout": tables[1], "no_estimate": True, "ignore": ["shop"]}
    return {"data": tables[0], "bands": shares, **options}


@pytest.mark.parametrize("width", [1440, 1024])
def test_each_heading_stands_above_its_figures(served, page, policy, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(served(**policy).address)
    page.settle()
    names = page.locator(".ordered .side-names th:visible").all()
    assert [name.inner_text() for name in names[:2]] == ["Training", "Holdout"]
    first_figures = page.locator("#listed-R1 .first:visible").all()
    for name, figure in zip(names, first_figures, strict=True):
        assert name.bounding_box()["x"] == figure.bounding_box()["x"]
        assert name.bounding_box()["y"] == names[0].bounding_box()["y"]
    assert page.locator(".ordered thead").bounding_box()["height"] < 85


def test_guards_fold_into_one_line(served, page, bands):
    server = served(**bands)
    page.goto(server.address)
    guards = [rule for rule in server.workspace.current.rule_set.rules if rule.role == "guard"]
    expect(page.locator(".guard-summary")).to_contain_text("training never had")
    expect(page.locator(".ordered tr.guard:visible")).to_have_count(0)
    page.click("#show-guards")
    expect(page.locator(".ordered tr.guard:visible > th")).to_have_text([g.id for g in guards])
    page.click("#show-guards")
    page.fill("#rule-filter", "guard")
    expect(page.locator(".ordered tr.guard:visible")).to_have_count(len(guards))


def test_previews_fit_a_small_window(served, page, bands):
    page.set_viewport_size({"width": 1024, "height": 700})
    page.goto(served(**bands).address)
    page.locator(".ordered .threshold:visible").last.click()
    page.keyboard.press("ArrowUp")
    page.keyboard.type("0")
    expect(page.locator(".moving .preview p").last).to_be_in_viewport()
    page.fill("#rule-text", "shop = food ")
    warning = page.locator(".add-rule .warning").first
    expect(warning).to_have_text("This rule tests shop, which you left out of learning.")
    for element in [warning, *page.locator(".add-rule .effect table").all()]:
        expect(element).to_be_in_viewport(ratio=1)


def test_a_copy_of_a_rule_is_edited_and_added(served, page, policy, tables):
    page.goto(served(**policy).address)
    page.get_by_role("button", name="Edit a copy of R4").click()
    expect(page.locator("#rule-answer")).to_have_value("block")
    page.keyboard.type(" and amount > 50")
    page.keyboard.press("Enter")
    query = "last_hour > 3 and shop == 'food' and amount > 50"
    expect(listed_figures(page, "R5")).to_have_text(recount(tables, query))


def test_the_text_of_a_copy_gives_the_same_conditions(client, bands):
    workspace = client(**bands).workspace
    for row in rule_table(workspace.current).rows:
        if not row.rule.is_fallback:
            added = workspace.preview({"add": f"{row.typed} -> hold"}).rule_set.rules[0]
            assert set(added.when) == set(row.rule.when)


def test_a_draft_on_a_leak_or_a_value_derived_from_one_is_warned_of(client, tables):
    table = tables[0].assign(refund=(tables[0].fraud == "yes") * 10)
    app = client(table, target="fraud", derive=["twice = 2 * refund"], no_estimate=True)
    for text in ("refund > 5", "twice > 5"):
        assert "gives the target away" in draft(app, text, "yes")["html"]
    assert "This rule tests" not in draft(app, "amount > 5", "yes")["html"]


def test_a_rare_class_becomes_the_positive_one_in_one_click(served, page, tables):
    server = served(tables[0], no_estimate=True)
    page.goto(server.address)
    page.click("#choose-positive")
    expect(page.locator("#cutoff-button")).to_be_visible()
    expect(page.locator("#choose-positive")).to_have_count(0)
    assert server.workspace.current.options == {"positive": "yes", "no_estimate": True}


def test_a_policy_gets_its_rates_in_one_click(served, page, tmp_path):
    (tmp_path / "policy.sql").write_text(POLICY)
    page.goto(served(PAYMENTS, rulegen.load(tmp_path / "policy.sql", PAYMENTS)).address)
    page.click("#choose-positive")
    expect(listed_figures(page, "R1")).to_have_text(
        recount([pd.read_csv(PAYMENTS)], "amount > 700")
    )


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
