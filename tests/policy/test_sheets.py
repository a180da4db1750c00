"""A decision table, as people type it."""

import openpyxl
import pytest
from helpers import save
from tables import customers_file

import rulegen


def imported(heading, cell):
    rows = [["Name", heading, "Then"], ["First", cell, "left"], ["Otherwise", "", "stayed"]]
    return rulegen.load(save("policy.csv", rows), customers_file(rows=60))


@pytest.mark.parametrize(
    ("heading", "cell", "whens"),
    [
        ("Calls", "<3", ["calls < 3"]),
        ("calls", "2..4", ["2 ≤ calls ≤ 4"]),
        ("calls", "2 - 4", ["2 ≤ calls ≤ 4"]),
        ("calls", "4+", ["calls ≥ 4"]),
        ("calls", "1, 3", ["calls = 1", "calls = 3"]),
        ("calls", "<> 3", ["calls < 3", "calls > 3"]),
        ("calls", ">= 1 and < 4", ["1 ≤ calls < 4"]),
        ("charges", "> 10.5 or missing", ["charges > 10.5 or missing"]),
        ("charges", "1 < charges ≤ 2", ["1 < charges ≤ 2"]),
        ("charges / calls", "> 5", ["charges / calls > 5"]),
        ("signup", "2024-01-01..2024-03-31", ["2023-12-31 < signup ≤ 2024-03-31"]),
        ("weekday(signup)", "Sat, Sun", ["weekday(signup) in (Sat, Sun)"]),
        ("plan", "PRO or max", ["plan in (max, pro)"]),
        ("plan", "not Basic, pro", ["plan not in (Basic, pro)"]),
        ("plan", "is missing", ["plan is missing"]),
        ("plan", "contains a", ["plan contains a"]),
        ("plan contains a", "yes", ["plan contains a"]),
        ("plan contains a", "no", ["plan does not contain a"]),
        ("active", "TRUE", ["active = true"]),
    ],
)
def test_a_cell_is_a_condition_in_full_or_in_short(heading, cell, whens):
    assert [(r.when, r.name) for r in imported(heading, cell).rules] == [
        (w, "First") for w in whens
    ]


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("charges", "> 1,500", "line 2, 'charges': cannot read '1,500'"),
        ("calls", "4..2", "lower end first"),
        ("calls", ">1, <4", "'and' or 'or'"),
        ("plan", "pro & calls>3", "join conditions with 'and'"),
        ("cals", "3", "Closest match: 'calls'"),
    ],
)
def test_an_unclear_cell_is_refused(heading, cell, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        imported(heading, cell)


def test_the_default_comes_last():
    data = customers_file(rows=60)
    with pytest.raises(rulegen.RulegenError, match="end it with a rule that has no conditions"):
        rulegen.load(save("p.csv", "calls,churn\n>1,left\n"), data)
    with pytest.raises(rulegen.RulegenError, match="line 2: this rule has no conditions"):
        rulegen.load(save("p.csv", "calls,churn\n-,stayed\n>1,left\n"), data)


def test_a_workbook_with_typed_cells():
    book = openpyxl.Workbook()
    for row in (["calls", "plan", "churn", "Note"], [3, "pro", "call", "Why"], [None, "-", "wait"]):
        book.active.append(row)
    book.save("policy.xlsx")
    model = rulegen.load("policy.xlsx", customers_file(rows=60))
    assert [(r["when"], r["then"], r["note"]) for r in model.records()] == [
        ("calls = 3 and plan = pro", "call", "Why"),
        ("otherwise", "wait", ""),
    ]


@pytest.mark.parametrize(
    "way",
    [
        {
            "positive": "left",
            "order": "plan=max,basic,pro,Basic",
            "derive": "each = charges / calls",
        },
        {"simplify": True, "on_unknown": "refer"},
        {"target": "charges"},
        {"max_rules": 1},
    ],
    ids=str,
)
def test_its_own_table_reads_back(way):
    model, others = rulegen.learn(customers_file(), **way), customers_file("others.csv", seed=1)
    back = rulegen.load(save("own.csv", model.emit("csv")), others, target=model.target)
    assert back.predict(others) == model.predict(others)


def test_an_input_may_be_called_then():
    model = rulegen.learn(rows := [{"then": x, "y": "ab"[x > 4]} for x in range(10)] * 4)
    assert rulegen.load(save("own.csv", model.emit("csv")), rows).predict(rows) == model.predict(
        rows
    )


def test_what_could_be_read_two_ways():
    rows = [{"name": "AB"[j % 2], "x": j, "y": "ab"[j % 2]} for j in range(20)]
    [rule] = rulegen.load(save("p.csv", "Name,Then\nA,a\n,b\n"), rows).rules
    assert (rule.when, rule.name) == ("name = A", "")
    assert rulegen.load(save("p.csv", "Name,x,Then\nBig,>3,a\n,,b\n"), rows).rules[0].name == "Big"
    for text, message in (
        ("x;Then\n>1.000;a\n-;b\n", "thousands"),
        ("x,Then\n*,a\n-,b\n", "no cond"),
    ):
        with pytest.raises(rulegen.RulegenError, match=message):
            rulegen.load(save("p.csv", text), rows)
