"""Expressions: how they are read and written, and what they say about each other."""

from datetime import date

import pytest
from helpers import examples
from hypothesis import given
from strategies import raw_tables

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Column
from rulegen.model.columns.terms import Day
from rulegen.model.language.notation import FormulaParser
from rulegen.model.language.parser import ConditionParser
from rulegen.model.language.words import expression, sentence
from rulegen.model.predicates.conditions import as_written
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import DecisionList
from rulegen.model.rules.rules import Rules

KINDS = {
    "a": "numeric",
    "net-pay": "numeric",
    "day": "numeric",
    "t": "date",
    "u": "date",
    "s": "nominal",
}
COLUMNS = {name: Column(name, kind) for name, kind in KINDS.items()}
RULES = Rules(columns=tuple(COLUMNS.values()), body=DecisionList((), ()))


def parsed(text):
    return FormulaParser(text, COLUMNS, "--derive").formula()


@pytest.mark.parametrize(
    ("typed", "written", "value"),
    [
        ("a/day", "a / day", 3.5),
        ("a / (day - 2)", "a / (day - 2)", None),
        ("net-pay - a-1", '"net-pay" - a - 1', None),
        ("a - (day - 1) * -2", "a - (day - 1) * -2", 9),
        ("a - (day - (1))", "a - (day - 1)", 6),
        ("-A + DAY(t)", "-1 * a + day(t)", -6),
        ("(t - u) / 2", "(t - u) / 2", 1),
        ("hour( t )", "hour(t)", 0),
        ("hour(u)", "hour(u)", 23),
        ("weekday(u)", "weekday(u)", "Wed"),
        ("s CONTAINS İ_%", "s contains i_%", True),
        ("s starts with 'x and'", 's starts with "x and"', False),
    ],
)
def test_an_expression_has_one_written_form_and_one_value(typed, written, value):
    formula = parsed(typed)
    row = {"a": 7, "day": "2", "net-pay": "", "t": "2024-03-01 12:05 AM", "s": "I_%"}
    row["u"] = "2024-02-28T23:59:59-05:00"
    assert expression(formula) == written
    assert RULES.value(Column.derived("", formula), row) == value


@examples(25)
@given(raw_tables())
def test_the_written_form_reads_back(table):
    columns = table.learn(max_depth=0)._rule_set.column
    raw = {name: own for name, own in columns.items() if not own.formula}
    for formula in (own.formula for own in columns.values() if own.formula):
        for saved in (False, True):
            assert FormulaParser(expression(formula), raw, "", saved).formula() == formula


@pytest.mark.parametrize(
    ("typed", "place", "message"),
    [
        ("a / dya", 4, "no column 'dya'. Closest match: 'day'"),
        ("huor(t)", 0, "no function 'huor'. Closest match: 'hour'"),
        ("a + s", 4, "expected a number here, but 's' is nominal"),
        ("t - a", 4, "expected a date here"),
        ("month(a)", 6, "expected a date here"),
        ("a contains x", 0, "expected text here"),
        ("(a + 1", 6, "expected ')'"),
        ("a ** 2", 3, "expected a column or a number"),
        ("a; import os", 1, "or the end"),
        ("a", 0, "derives nothing"),
        ("a * 1e999", 4, "too large"),
        ("(" * 7 + "a + 1" + ")" * 7, 7, "limit of 6"),
        ("a" + " + 1" * 10**5, 126, "limit of 30 operators"),
        ("-" * 10**5 + "a", 31, "limit of 30 operators"),
    ],
    ids=lambda own: str(own)[:20],
)
def test_a_bad_expression_gets_its_place_and_cause(typed, place, message):
    with pytest.raises(RulegenError) as error:
        parsed(typed)
    said, _, caret = str(error.value).splitlines()
    assert (message in said, caret.index("^") - 2) == (True, place)


def conditions(text):
    parser = ConditionParser(text, COLUMNS, "add")
    return as_written(parser.predicate()), parser.column


@pytest.mark.parametrize(
    ("typed", "listed"),
    [
        (
            "weekday(t) in (saturday, Sun) and hour(t) < 6",
            "weekday(t) in (Sat, Sun) and hour(t) < 6",
        ),
        ("a = 1 and 5 < hour(t) <= 6", "a = 1 and hour(t) = 6"),
        (
            "(a - day) / 2 >= 1 and (t - u < 3 or missing)",
            "(a - day) / 2 ≥ 1 and (t - u < 3 or missing)",
        ),
        ("a > 5 * day and t <= u", "a - 5 * day > 0 and t - u ≤ 0"),
        ("s does not end with X and s is filled in", "s does not end with x and s is filled in"),
    ],
)
def test_conditions_read_as_a_person_writes_them(typed, listed):
    assert sentence(*conditions(typed)) == sentence(*conditions(listed)) == listed


@pytest.mark.parametrize(
    ("text", "possible"),
    [
        ("month(t) = Feb and day(t) = 29 and weekday(t) = Sun", True),
        ("month(t) = Jun and day(t) = 31", False),
        ("t = 2024-03-31 and weekday(t) != Sun", False),
        ("hour(t) > 23", False),
        ("hour(t) is missing and weekday(t) = Mon", False),
        ("1 < t - u < 2", False),
        ("t <= 2020-01-01 and u > 2020-01-01 and t - u >= 0", False),
        ("s contains managers and s does not contain manager", False),
        ("s contains manager and s does not contain managers and s does not start with m", True),
        ("s starts with a and s starts with b", False),
        ("s = abc and s contains d", False),
        ("s is missing and s does not contain d", True),
        ("a is missing and a / day > 5", False),
        ("0 < a <= 10 and day > 100 and a / day > 5", False),
        ("0 < a <= 10 and day > -1 and a / day > 5", True),
        ("a > 1 and day = 0 and a / day is missing", True),
    ],
)
def test_no_row_has_values_that_contradict_their_columns(text, possible):
    when, columns = conditions(text)
    assert (Space(columns.values()).meet({}, when) is not None) == possible


def test_the_calendar_by_arithmetic():
    for number in [*range(date(1900, 3, 1).toordinal(), date(2100, 3, 1).toordinal(), 3)]:
        assert Day.of_number(number) == Day.of(date.fromordinal(number).isoformat())
    for day in map(date.fromordinal, range(1, date.max.toordinal(), 199)):
        assert Day.of_digits(day.year * 10**4 + day.month * 100 + day.day) == Day.of(str(day))
