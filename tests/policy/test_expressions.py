"""Each form of expression answers as its engine does, on the edges and on NULL, or is refused."""

import math
from datetime import datetime, timedelta
from itertools import cycle

import pytest
from helpers import on, save

import rulegen

KINDS = {"x": "numeric", "k": "whole", "city": "nominal", "seen": "timestamp"}
EDGES = [-2.5, -2, -1.5, -0.5, 0, 0.15, 0.25, 0.285, 0.3, 0.5, 0.55, 1.005, 1.5, 2, 2.5, 3, 3.5, 25]
NEAR = [math.nextafter(edge, side) for edge in EDGES if edge for side in (-99, 99)]
CITIES = ["Bern", "bern", "Bernau", "New Bern", "a.b", "axb", None]
TIMES = [None, *(datetime(2024, 1, 1) + timedelta(hours=500 * step) for step in range(16))]
ROWS = [
    {"x": x, "k": k, "city": city, "seen": seen, "y": y}
    for (x, k), city, seen, y in zip(
        [(x, k) for x in (*map(float, EDGES), *NEAR, None) for k in (None, 1, 3)],
        *map(cycle, (CITIES, TIMES, "ab")),
    )
]
FLAGS = " + ".join(f"CASE WHEN {test} THEN 0.1 ELSE 0 END" for test in ("x > 1", "k = 3", "x < 3"))
COMPARISONS = [
    *("ROUND(x) {} 3", "ROUND(x) {} 0", "ROUND(x, 1) {} 0.2", "ROUND(x, 2) {} 0.29"),
    *("FLOOR(x) {} -2", "CEIL(x) {} 0", "CAST(x AS INTEGER) {} 2", "ROUND(x, -1) {} 30"),
    *("GREATEST(x, k) {} 2", "1 {} LEAST(x, k, 2)", "GREATEST(x, 0) + k {} 3"),
    *("COALESCE(x, 0) + k {} 3", "x {} 0.1 + 0.2", FLAGS + " {} 0.3", "INSTR(city, 'Bern') > 0"),
    *("k NOT IN (1, 2, 5)", "x IN (3, -2, 0.3)", "INSTR(city, 'Bern') = 1"),
]
ONLY_IN = {
    "sqlite": ["STRFTIME('%w', seen) IN ('0', '6')", "STRFTIME('%m', seen) {} '03'"],
    "duckdb": [
        *("DAYNAME(seen) IN ('Saturday', 'Sunday')", "LOWER(MONTHNAME(seen)) LIKE 'ju%'"),
        *("STRFTIME(seen, '%a') = 'Mon'", "HOUR(seen::DATE) < 6", "x::DECIMAL(9, 1) {} 0.3"),
        *(r"regexp_matches(city, '^New|au$|a\.b')", "regexp_matches(city, '^(bern|axb)$', 'i')"),
        *("city ~ '^(Bern|axb)$'", "(x > 1)::INT + (k > 1)::INT {} 1"),
        *("TRY_CAST(k / (k - 1) AS INT) {} 2", "FLOOR(k / (k - 1)) {} 1"),
        "ROUND(-k / (k - 1), 1) {} -1.5",
    ],
}


def imported(test, rows=ROWS, **options):
    case = f"CASE WHEN {test} THEN 'a' ELSE 'b' END"
    return rulegen.load(save("policy.sql", case), rows, **options)


@on("sqlite", "duckdb")
def test_an_expression_answers_as_its_engine_does(engine):
    engine.load(KINDS, ROWS)
    wrong = []
    for form in COMPARISONS + ONLY_IN[engine.dialect]:
        if engine.dialect == "sqlite":
            form = form.replace("GREATEST", "MAX").replace("LEAST", "MIN")
        for test in dict.fromkeys(form.format(sign) for sign in (">=", "<=", "=")):
            case = f"CASE WHEN {test} THEN 'a' WHEN NOT ({test}) THEN 'b' ELSE 'null' END"
            model = rulegen.load(save("policy.sql", case), ROWS, dialect=engine.dialect)
            wanted = [answer for [answer] in engine.run(f"SELECT {case} FROM t ORDER BY n")]
            if model.predict(ROWS) != wanted:
                wrong.append(test)
    assert wrong == []


@pytest.mark.parametrize(
    ("dialect", "test", "rules"),
    [
        ("duckdb", "FLOOR(x) > 2", ["x ≥ 3"]),
        ("duckdb", "GREATEST(x, k) > 2", ["x > 2", "k > 2"]),
        ("duckdb", "seen >= DATE '2024-03-31' - INTERVAL 1 MONTH", ["seen > 2024-02-28"]),
        ("postgres", "seen >= DATE '2024-03-31' + INTERVAL '2 days'", ["seen > 2024-04-01"]),
        ("postgres", "x::FLOAT > 2", ["x > 2"]),
        ("sqlserver", "CAST(x AS FLOAT) > 2", ["x > 2"]),
        ("sqlite", "CAST(x AS REAL) > 2", ["x > 2"]),
        ("spark", "ROUND(x, 1) > 0.5", ["x ≥ 0.55"]),
        ("spark", "DAYNAME(seen) = 'Sat'", ["weekday(seen) = Sat"]),
        ("mysql", "UPPER(city) = 'Bern'", ["city equals bern"]),
        ("sqlserver", "CHARINDEX('Bern', city) > 0", ["city contains bern"]),
        (None, "COALESCE(x, 0) + k > 2", ["x + k > 2", "x is missing and k > 2"]),
        (None, f"{FLAGS} > 0.1", ["x is present and k = 3", "1 < x < 3"]),
    ],
)
def test_the_rules_read_plainly(dialect, test, rules):
    model = imported(test, dialect=dialect)
    assert [rule.when for rule in model.rules] == rules


@pytest.mark.parametrize(
    ("dialect", "test", "message"),
    [
        ("spark", "DATEDIFF(DAY, seen, seen) > 1", "24 hours"),
        ("bigquery", "DATE_DIFF(seen, seen, DAY) > 1", "24 hours"),
        ("sqlserver", "CONTAINS(city, 'Bern')", "index of words"),
        ("sqlite", "UPPER(city) = 'ZÜRICH'", "some of these letters"),
        ("postgres", "ROUND(x) >= 3", "a half"),
        ("duckdb", "regexp_matches(city, 'B.rn')", "plain words"),
        ("duckdb", "city ~ 'Bern'", "versions differ"),
        ("duckdb", "x::FLOAT * 3 > 0.9", "single precision"),
        ("postgres", "x::REAL > 0.9", "single precision"),
        ("postgres", "x::FLOAT(24) > 0.9", "single precision"),
        ("sqlserver", "CAST(x AS REAL) > 0.9", "single precision"),
        ("spark", "CAST(x AS FLOAT) > 0.9", "single precision"),
        (None, "DATEDIFF(month, seen, seen) > 1", "dialect"),
        (None, "{% if a %} x > 1 {% endif %}", "dbt macro"),
        (None, "DAYOFWEEK(seen) = 1", "dialect"),
        (None, "EXTRACT(DOW FROM seen) = 1", "dialect"),
        (None, "DAYNAME(seen) = 'Sat'", "dialect"),
        (None, "GREATEST(x, k) > 1", "dialect"),
    ],
)
def test_what_the_engine_means_otherwise_is_refused(dialect, test, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        imported(test, dialect=dialect)


def test_every_problem_is_reported_with_its_line():
    sql = "CASE WHEN SOUNDEX(city) = 'B'\nOR xx > 1 THEN 'a'\nWHEN k > 1 THEN city END"
    with pytest.raises(rulegen.RulegenError) as error:
        rulegen.load(save("policy.sql", sql), ROWS)
    for problem in (
        "1: every row",
        "1: rules cannot",
        "2: the table has no",
        "3: an answer must be",
    ):
        assert f"line {problem}" in str(error.value)


def test_a_default_stands_in_for_each_missing_else():
    sql = "CASE WHEN k = 1 THEN CASE WHEN x > 0 THEN 'a' END WHEN x > 1 THEN 'c' END"
    model = rulegen.load(save("policy.sql", sql), ROWS, default="b")
    rows = [{"k": 1, "x": 2}, {"k": 1, "x": None}, {"k": 3, "x": 2}, {"k": 3, "x": 0}]
    assert model.predict(rows) == list("abcb")


def test_an_infinite_quotient_is_missing_once_cast_to_a_whole_number():
    model = imported("CAST(x / k AS INT) >= 2", dialect="duckdb")
    rows = [{"x": 4.8, "k": 3}, {"x": 4.2, "k": 3}, {"x": 4.8, "k": 0}]
    assert model.predict(rows) == list("abb")
