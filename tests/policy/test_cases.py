"""An SQL CASE keeps its meaning, or is refused."""

import random
import re
from datetime import date, datetime, timedelta

import pytest
from helpers import cli, examples, on, refused, save
from hypothesis import given
from hypothesis import strategies as st
from tables import RATIO, as_file, customers_file, orders_file

import rulegen

KINDS = {"age": "whole", "debt": "numeric", "job": "nominal", "vip": "boolean"}
KINDS |= {"opened": "date", "seen": "timestamp"}
JOBS = ["manager", "Manager", "craftsman", "50%_off", "it's", "clerk"]


def person(pick):
    cells = (
        *(pick.randrange(18, 30), pick.randrange(-4, 12) / 2, pick.choice(JOBS)),
        *(pick.random() < 0.5, date(2023, 12, 20) + timedelta(pick.randrange(30))),
        datetime(2024, 1, 1) + timedelta(hours=pick.randrange(200)),
    )
    return {name: None if pick.random() < 0.15 else cell for name, cell in zip(KINDS, cells)}


PICK = random.Random(0)
ROWS = [person(PICK) | {"y": PICK.choice(["yes", "no"])} for _ in range(300)]
ONLY_IN = {
    "sqlite": ["CAST(STRFTIME('%w', opened) AS INTEGER) {s} 2", "DATE(seen) {s} '2024-01-04'"],
    "duckdb": [
        *("EXTRACT(DOW FROM opened) {s} 2", "ISODOW(seen) {s} 6", "HOUR(seen) {s} 12"),
        *("YEAR(opened) {s} 2024", "MONTH(opened) {s} 12", "job ILIKE 'man%'", "age / debt {s} 6"),
        *("seen::DATE - opened {s} 3", "DATE_DIFF('day', opened, seen) {s} 3"),
        *("LEFT(job, 1) = 'M'", "CONTAINS(job, 'Man')", "job IS DISTINCT FROM 'clerk'"),
    ],
    "postgres": ["EXTRACT(DOW FROM opened) {s} 2", "job ILIKE '%MAN'", "job LIKE '50\\%%'"],
}
TESTS = [
    *(
        "age {s} {n}",
        "{n} {s} age",
        "debt {s} -0.5",
        "age BETWEEN {n} AND 26",
        "vip",
        "vip IS TRUE",
    ),
    *("age NOT BETWEEN 20 AND {n}", "age IN (19, {n})", "age NOT IN ({n}, 25)", "vip = FALSE"),
    *("job IN ('clerk', 'it''s')", "job NOT IN ('Manager', NULL)", "job <> 'manager'"),
    *("debt IS NULL", "job IS NOT NULL", "COALESCE(debt, age, 0) {s} 2", "ABS(debt) {s} 1"),
    *("NULLIF(age, {n}) {s} 22", "age {s} debt * 5", "debt / NULLIF(age - 20, 0) {s} 0.5"),
    *(
        "job LIKE '%man%'",
        "job NOT LIKE 'Man%'",
        "job LIKE '%!_off' ESCAPE '!'",
        "job LIKE 'clerk'",
    ),
    *("LOWER(job) = 'manager'", "UPPER(job) LIKE '%MAN'", "COALESCE(job, '') = ''"),
    *("COALESCE(job, 'man') LIKE 'man%'", "opened {s} '2024-01-04'", "seen >= '2024-01-04'"),
    "CASE WHEN debt > 1 THEN age WHEN vip THEN 30 END {s} {n}",
]


def some_case(pick, dialect, depth=0):
    def test(depth=0):
        if depth < 2 and pick.random() < 0.45:
            form = pick.choice(["{} AND {}", "({} OR {})", "NOT ({} AND {})", "NOT ({} OR {})"])
            return form.format(test(depth + 1), test(depth + 1))
        sign = pick.choice(["<", "<=", ">", ">=", "=", "<>"])
        return pick.choice(TESTS + ONLY_IN[dialect]).format(s=sign, n=pick.randrange(19, 28))

    def then():
        if not depth and pick.random() < 0.2:
            return some_case(pick, dialect, 1)
        return pick.choice(["'yes'", "'no'", "'review'"])

    if pick.random() < 0.15:
        return f"CASE job WHEN 'clerk' THEN {then()} WHEN 'Manager' THEN {then()} ELSE {then()} END"
    whens = (f"WHEN {test(depth)} THEN {then()}\n" for _ in range(pick.randrange(1, 4)))
    return f"CASE {''.join(whens)} ELSE {then()} END"


def imported(sql, **given):
    return rulegen.load(save("policy.sql", sql), ROWS, **given)


@on("sqlite", "duckdb", "postgres")
def test_any_case_answers_as_its_engine_does(engine):
    engine.load(KINDS, ROWS)

    @examples(40)
    @given(st.integers(0, 10**6))
    def check(seed):
        case = some_case(random.Random(seed), engine.dialect)
        model = imported(case, dialect=engine.dialect)
        wanted = [own for [own] in engine.run(f"SELECT {case} FROM t ORDER BY n")]
        assert model.predict(ROWS) == wanted, case
        again = model.emit("sql", dialect=engine.dialect)
        assert [own for [own] in engine.run(f"SELECT\n{again}\nFROM t ORDER BY n")] == wanted, case
        for name, text in (("own.sql", again), ("own.csv", model.emit("csv"))):
            assert rulegen.load(save(name, text), ROWS).predict(ROWS) == wanted, text

    check()


DIALECTS = ["sqlite", "duckdb", "postgres", "mysql", "spark", "sqlserver", "bigquery", "snowflake"]


@pytest.mark.parametrize("table", ["customers", "orders"])
@pytest.mark.sweep
def test_its_own_sql_reads_back(table):
    path = customers_file() if table == "customers" else orders_file(rows=600)
    model = rulegen.learn(path, derive=RATIO if table == "orders" else None, no_estimate=True)
    model = model.edit(name={model.rules[0].id: "First"})
    ways = [
        {},
        {"untyped": True, "layout": "nested"},
        {"select": "t", "view": "v", "reasons": True},
    ]
    wanted = model.predict(path)
    for dialect in (None, *DIALECTS):
        for way in ways:
            back = rulegen.load(save("own.sql", model.emit("sql", dialect=dialect, **way)), path)
            assert back.predict(path) == wanted, (dialect, way)
            assert "First" in [rule.name for rule in back.rules]


def test_rules_show_where_they_came_from():
    model = imported(
        """CASE
          -- Young or in debt
          -- Since the review of 2019.
          WHEN age < 20 OR debt > 4 THEN 'review'
          WHEN job = 'clerk' OR job IS NULL THEN 'yes'
          WHEN age > 60 AND age < 30 THEN 'yes'
          ELSE 'no' END"""
    )
    assert [(r.id, r.when, r.name, r.edited) for r in model.rules] == [
        ("R1a", "age < 20", "Young or in debt", ""),
        ("R1b", "debt > 4", "Young or in debt", ""),
        ("R2", "job = clerk or missing", "", ""),
        ("R3", "age is nothing", "", ""),
    ]
    assert model.rules[0].note == "Since the review of 2019."
    origins = map(model._rule_set.history.origin, model._rule_set.rules)
    assert list(origins) == ["line 4", "line 4", "line 5", "line 6"]


def test_the_case_is_found_in_a_view_with_what_its_subqueries_work_out():
    sql = """CREATE VIEW v AS
        WITH c AS (SELECT age * 12 AS age, debt + 1 AS due FROM {{ ref('t') }})
        SELECT CASE WHEN c.age > 300 THEN 1 ELSE 0 END AS old,
               CASE WHEN due > 2 THEN 1 ELSE 0 END AS owing FROM c;"""
    with pytest.raises(rulegen.RulegenError, match=r"'old', 'owing'\. Choose one with as_name"):
        imported(sql)
    for name, when in (("old", "age * 12 > 300"), ("owing", "debt + 1 > 2")):
        model = imported(sql, as_name=name)
        assert [rule.when for rule in model.rules] == [when]
        assert model.verify("policy.sql", as_name=name).passed


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("age IN (SELECT age FROM t)", "subquery"),
        ("opened < CURRENT_DATE", "today's date"),
        ("SOUNDEX(job) = 'M526'", "cannot express this exactly"),
        ("job LIKE 'm_n%'", "the only wildcard"),
        ("age / 2 > 10", "drops the remainder"),
        ("seen > '2024-01-04'", "has times"),
        ("job = ''", "tells them apart"),
        ("job > 'm'", "add numeric='job'"),
        ("agee > 3", "Closest match: 'age'"),
        ("age > ) 3", "cannot read"),
        (" AND ".join(f"(age * {n} > 5 OR debt * {n} > 5)" for n in range(2, 40)), "2,000 rules"),
    ],
    ids=lambda own: own[:20],
)
def test_what_cannot_be_kept_is_refused_with_its_line(test, message):
    with pytest.raises(rulegen.RulegenError, match=f"policy.sql, line 3: .*{message}"):
        imported(f"CASE\nWHEN vip THEN 1\nWHEN {test} THEN 1 ELSE 0 END", dialect="postgres")


def test_the_command_imports_and_verifies():
    data, sql = as_file("t.csv", ROWS), "CASE WHEN job LIKE 'man%' THEN 'review' ELSE 'pass' END"
    assert "--data TABLE" in refused("compile", save("p.sql", sql))
    assert "--max-rules" in refused("compile", "p.sql", "--data", data, "--max-rules", "3")
    assert "ELSE" in refused("compile", save("q.sql", "CASE WHEN vip THEN 1 END"), "--data", data)
    outputs = [f"-or.{kind}" for kind in ("json", "html", "py", "js", "pmml", "md", "dot")]
    cli("compile", "p.sql", "--data", data, "--dialect", "duckdb", *outputs)
    assert "agrees" in cli("verify", "r.json", "p.sql", "--data", data).out
    assert (
        "DIFFERS" in cli("verify", "r.json", save("p.sql", sql.replace("man", "Man")), status=1).out
    )
    report = cli("evaluate", "r.json", data, "-o-", "-ohealth.html").out
    assert re.search(r"R1 +review", report) and "Accuracy  0" not in report


@pytest.mark.parametrize(
    ("source", "when"),
    [
        ("(SELECT * REPLACE (age * 2 AS age) FROM t)", "age * 2 > 30"),
        ("(SELECT age FROM t UNION ALL SELECT age FROM u)", "age > 30"),
        ("(SELECT age FROM t UNION ALL SELECT age * 12 FROM u)", None),
    ],
)
def test_a_column_means_what_its_source_makes_of_it(source, when):
    sql = f"SELECT CASE WHEN age > 30 THEN 1 ELSE 0 END FROM {source}"
    if when:
        assert imported(sql).rules[0].when == when
    else:
        with pytest.raises(rulegen.RulegenError, match="UNION"):
            imported(sql)


def test_a_total_is_the_column_that_it_is_called():
    sql = "SELECT SUM(x) AS debt, CASE WHEN SUM(x) > 3 THEN 1 ELSE 0 END FROM t GROUP BY job"
    assert imported(sql).rules[0].when == "debt > 3"


@pytest.mark.parametrize("dialect", ["sqlite", "bigquery"])
def test_verify_remembers_the_dialect(dialect):
    sql = "SELECT CASE WHEN job LIKE 'man%' THEN 1 ELSE 0 END FROM `a-b`"
    imported(sql, dialect=dialect).save("rules.json")
    assert rulegen.load("rules.json").verify("policy.sql").passed


@pytest.mark.parametrize(
    ("sign", "answers"),
    [("<", "ynnn"), ("<=", "yyyn"), ("=", "nyyn"), ("<>", "ynny"), (">=", "nyyy"), (">", "nnny")],
)
def test_a_year_runs_from_its_first_day_to_its_last(sign, answers):
    days = [date(2023, 12, 31), date(2024, 1, 1), date(2024, 12, 31), date(2025, 1, 1)]
    model = imported(f"CASE WHEN YEAR(opened) {sign} 2024 THEN 'y' ELSE 'n' END")
    assert "".join(model.predict([{"opened": day} for day in days])) == answers


def test_an_import_and_an_edit_agree_that_june_has_no_31st():
    test = "(MONTH(opened) = 6 AND DAY(opened) > 30) OR age > 25"
    model = imported(f"CASE WHEN {test} THEN 'yes' ELSE 'no' END")
    assert [rule.when for rule in model.rules] == ["age > 25"]
    with pytest.raises(rulegen.RulegenError, match="no row can pass"):
        model.edit(add="month(opened) = Jun and day(opened) > 30 -> yes")


@pytest.mark.parametrize("dialect", [None, *DIALECTS])
def test_its_own_sql_needs_no_header_to_read_back(dialect):
    rows = [row | {"job": job} for row, job in zip(ROWS, ["Été ", "été\t", "a\\b", "Clerk"] * 75)]
    model = rulegen.learn(rows, max_depth=0).edit(
        add=[
            "job ends with été and weekday(opened) = Mon -> yes",
            r'job = "a\\b" and seen - opened > 3 and vip = true -> no',
            "job = été and age / debt > 9 -> yes",
            "job exactly contains C and hour(seen) < 9 -> no",
        ]
    )
    for untyped in (False, True):
        sql = re.sub(r"(?m)^ *--.*\n", "", model.emit("sql", dialect=dialect, untyped=untyped))
        back = rulegen.load(save("bare.sql", sql), rows, dialect=dialect)
        assert back.predict(rows) == model.predict(rows)


@pytest.mark.parametrize(
    "test",
    [
        "REPLACE(job, 'a', 'e') LIKE '%men%'",
        "REPLACE(job, 'M', 'm') = 'manager'",
        "LOWER(CAST(job AS BINARY)) = 'manager'",
        "CAST(job AS CHAR(3)) = 'man'",
        "(WEEKDAY(CAST(opened AS DATE)) + 2) = 3",
    ],
)
def test_what_only_resembles_an_idiom_is_refused(test):
    with pytest.raises(rulegen.RulegenError, match="rules cannot"):
        imported(f"CASE WHEN {test} THEN 1 ELSE 0 END", dialect="mysql")
