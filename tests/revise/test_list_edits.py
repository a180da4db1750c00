"""What people type to add a rule, and what an edit does to a list's guards and audit."""

import pytest
from helpers import module

import rulegen
from rulegen.check.findings import find_faults

ROWS = [
    {"balance": 500 * (j % 20), "age": 20 + j % 7, "y": "bad" if j % 20 > 15 else "good"}
    for j in range(280)
]


def learned(**options):
    return rulegen.learn(ROWS, "y", no_estimate=True, **options)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("balance > 5,000", "balance > 5000"),
        ("1,000 < balance <= 1,234,567.5", "1000 < balance <= 1234567.5"),
        ("balance between 1,000 and 2000 and age > 22", "1000 <= balance <= 2000 and age > 22"),
        ("balance / age BETWEEN 1 AND 90 or missing", "1 <= balance / age <= 90 or missing"),
    ],
)
def test_thousands_and_between_mean_what_the_plain_forms_do(typed, plain):
    first, second = (learned().edit(ROWS, add=f"{text} -> bad") for text in (typed, plain))
    assert first.fingerprint == second.fingerprint


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        *((f"balance > {n}", "Leave out the comma") for n in ("5,5", "0,500", "5,0000", "1,000,5")),
        ("balance = 100,200", "Leave out the comma"),
        ("balance between 9 and 1", "lower end first"),
        ("balanc between 1 and 9", "Closest match: 'balance'"),
    ],
)
def test_an_unclear_number_or_range_is_refused(typed, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        learned().edit(ROWS, add=f"{typed} -> bad")


def test_thousands_are_refused_where_the_table_has_decimal_commas():
    rows = [row | {"balance": f"{row['balance']},5"} for row in ROWS]
    with pytest.raises(rulegen.RulegenError, match="Leave out the comma"):
        rulegen.learn(rows, "y", decimal=",").edit(add="balance > 5,000 -> bad")


@pytest.mark.parametrize("data", [None, ROWS])
@pytest.mark.parametrize(
    "options",
    [
        {"simplify": True, "on_unknown": "refer"},
        {"positive": "bad", "budget": "20%", "on_unknown": "refer"},
        {"positive": "bad", "bands": "decline 20%, approve"},
    ],
)
def test_a_guard_goes_with_the_last_rule_on_its_column(options, data):
    model = learned(**options)
    guard, rule = model.rules
    new = model.edit(data, drop=rule.id)
    assert not new.rules and guard.id in new.changes
    assert module(new.emit("python")).predict({}) == model.fallbacks[-1].then


def test_a_rule_that_passes_every_row_is_blamed_for_those_that_it_starves():
    model = learned(simplify=True)
    model = model.edit(ROWS, add=["age > 24 -> call", "age > 5 -> email"])
    [finding] = (each for each in find_faults(model._rule_set) if each.shadows)
    assert [rule.then for rule in finding.shadows] == ["email"]
