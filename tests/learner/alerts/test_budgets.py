"""A loose limit is not padded, and the table of budgets says what each would catch."""

import json
import random
import re
from functools import cache
from statistics import mean

import pytest
from helpers import save
from tables import payments

import rulegen

LOOSE_LIMITS = [{"budget": "10%"}, {"budget": "60%"}, {"precision": "30%"}]
PAYMENTS = payments()


def corner(seed, count):
    """Nine in ten rows of one corner are cases, and hardly any others are."""
    pick, rows = random.Random(seed), []
    for _ in range(count):
        row = {name: pick.randrange(100) for name in "abc"}
        rate = 0.9 if row["a"] >= 80 and row["b"] < 20 else 0.002
        rows.append(row | {"y": "yes" if pick.random() < rate else "no"})
    return rows


@cache
def on_corner(**limit):
    return rulegen.learn(corner(0, 3000), positive="yes", **limit)


@cache
def by_value(budget):
    return rulegen.learn(PAYMENTS, positive="yes", value="amount", budget=budget)


def precision(model, rows, target):
    pairs = zip(rows, model.predict(rows))
    return mean(row[target] == "yes" for row, answer in pairs if answer == "yes")


def budgets(model):
    return json.loads(model.emit("json"))["outlook"]["budgets"]


@pytest.mark.parametrize("limit", LOOSE_LIMITS, ids=str)
def test_a_loose_limit_flags_only_the_corner(limit):
    model = on_corner(**limit)
    actual, outlook = precision(model, corner(1, 20_000), "y"), model._rule_set.outlook
    assert actual > 0.85
    assert outlook.low < actual < outlook.high < outlook.low + 0.2


def test_the_same_rules_get_the_same_promise():
    models = [on_corner(**limit) for limit in LOOSE_LIMITS]
    assert len({model.fingerprint for model in models}) == 1
    assert len({model._rule_set.outlook.precision for model in models}) == 1


@pytest.mark.parametrize("budget", ["2%", "40%"])
def test_the_promise_holds_when_value_is_sought(budget):
    model = by_value(budget)
    actual = precision(model, payments(12_000, 1), "fraud")
    assert model._rule_set.outlook.precision == pytest.approx(actual, abs=0.1)


def test_the_table_names_each_budget_and_never_falls():
    points = budgets(by_value("2%"))
    assert [point["budget"] for point in points] == ["0.5%", "1%", "2%", "4%", "8%"]
    assert [point["budget"] for point in points if point.get("present")] == ["2%"]
    values = [point["value"] for point in budgets(by_value("40%"))]
    assert values == sorted(values)
    amounts = [row["amount"] for row in PAYMENTS if row["fraud"] == "yes"]
    for point in points:
        assert point["flagged_rows"] == round(point["flagged"] * len(PAYMENTS))
        assert point["case_rows"] == round(point["cases"] * len(amounts))
        assert point["value_amount"] == pytest.approx(point["value"] * sum(amounts), rel=1e-3)


@pytest.mark.parametrize("limit", [{"budget": 300}, {"precision": "30%"}], ids=str)
def test_the_page_marks_the_present_budget_after_saving(limit):
    on_corner(**limit).save("rules.json")
    model = rulegen.load("rules.json")
    assert model._rule_set.outlook == on_corner(**limit)._rule_set.outlook
    [point] = [point for point in budgets(model) if point.get("present")]
    [row] = re.findall(r'<tr aria-current="true">.*?</tr>', model.emit("html"), re.S)
    assert str(point["budget"]) in row and f"{point['case_rows']} (" in row


def test_a_table_saved_with_shares_only_is_still_shown():
    file = json.loads(by_value("2%").emit("json"))
    shares = {"flagged": 0.0123, "cases": 0.25, "value": 0.5, "precision": 0.75}
    file["outlook"] = {"precision": 0.4, "budgets": [shares]}
    model = rulegen.load(save("old.json", json.dumps(file)))
    assert budgets(model) == [shares] and ">1.23%<" in model.emit("html")


def test_an_edit_leaves_the_range_unknown():
    outlook = on_corner(budget="10%").edit(add="c > 90 -> yes")._rule_set.outlook
    assert (outlook.precision, outlook.low, outlook.high) == (None, None, None)
