"""Completing conditions while they are typed."""

import pytest

from rulegen.model.columns.column import Column, Seen
from rulegen.model.language.completion import complete
from rulegen.model.language.parser import ConditionParser
from rulegen.model.predicates.conditions import Condition, as_written

ODD_VALUES = ("<script>", "R and D", 'say "hi"', "a, b", "missing", "No", "No phone", "x -> y")
COLUMNS = {
    column.name: column
    for column in [
        Column("amount", "numeric"),
        Column("usual amount", "numeric"),
        Column("channel", "nominal", seen=Seen(("shop", "web"), False)),
        Column("size", "nominal", order=("S", "M", "L")),
        Column("paid", "date"),
        Column("new", "boolean"),
        Column('in-store, "odd"', "nominal", seen=Seen(ODD_VALUES, False)),
    ]
}
TESTS = {"amount": [Condition("amount", above=30.0)]}


def labels(text):
    return [suggestion.label for suggestion in complete(text, COLUMNS, TESTS).suggestions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AM", ["amount", "usual amount"]),
        ("usual ", ["usual amount"]),
        ("hou", ["hour(paid)"]),
        ("amount ", [">", ">=", "<", "<=", "=", "is missing", "is present"]),
        ("amount is m", ["is missing"]),
        ("amount > ", ["30"]),
        ("amount > 3", []),
        ("amount > 3 ", ["and", "or missing"]),
        ("amount > 3 or m", ["or missing"]),
        ("amount / us", ["usual amount"]),
        ("channel = ", ["shop", "web"]),
        ("channel = web an", ["and"]),
        ("channel = web and si", ["size"]),
        ("channel in (web ", [",", ")"]),
        ("channel in (web, s", ["shop"]),
        ("size from ", ["S", "M", "L"]),
        ("size from S ", ["to"]),
        ("new = ", ["true", "false"]),
        ("weekday(paid) = S", ["Sat", "Sun"]),
    ],
)
def test_what_comes_next(text, expected):
    assert labels(text)[: len(expected) or None] == expected


@pytest.mark.parametrize(
    "text", ["", "amo", "amount", "amount >", "channel = we", "amount > 3 and", "amount > 3 ->"]
)
def test_half_typed_text_gets_a_hint(text):
    assert complete(text, COLUMNS, TESTS).hint


@pytest.mark.parametrize(
    "text",
    [
        "amount > 3",
        "channel = web",
        "channel = web ",
        "channel = post",
        "size = S",
        "new is missing",
    ],
)
def test_whole_conditions_need_nothing(text):
    assert not complete(text, COLUMNS, TESTS).hint


def test_odd_names_and_values_are_quoted_so_that_they_read_back():
    [name] = complete("in-st", COLUMNS, TESTS).suggestions
    values = []
    for suggestion in complete(name.text + "= ", COLUMNS, TESTS).suggestions:
        assert not complete(suggestion.text, COLUMNS, TESTS).hint
        when, answer = ConditionParser(suggestion.text + "-> yes", COLUMNS, "add").rule()
        [test] = as_written(when)
        assert (test.column, answer) == ('in-store, "odd"', "yes")
        values += test.values
    assert sorted(values) == sorted(ODD_VALUES)
