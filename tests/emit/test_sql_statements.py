"""The statement around the rules: what it works out once, its width, its view, and time zones."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo

import pytest
import sqlglot
from helpers import WEATHER, on, save

import rulegen
from rulegen.sql.dialects import DIALECTS
from rulegen.sql.wrapping import wrapped

ALL = ("sqlite", "duckdb", "postgres", "mysql", "spark")
KINDS = {"age": "numeric", "debt": "numeric", "job": "nominal", "clean_age": "numeric"}
ROWS = [
    {"age": float(n % 50), "debt": n % 7 + 1.0, "job": "abc"[n % 3], "clean_age": 0.0}
    for n in range(300)
]
LABELLED = [row | {"y": "AB"[row["age"] // 10 % 2 == 1]} for row in ROWS]


@cache
def with_a_ratio():
    model = rulegen.learn(LABELLED, derive="age / debt", no_estimate=True)
    return model.edit(add="age / debt > 9 and job = a -> A")


@on(*ALL)
@pytest.mark.parametrize("untyped", [False, True])
def test_a_statement_returns_only_its_answers_and_the_table(engine, untyped):
    model = with_a_ratio()
    engine.load(KINDS, ROWS)
    select = model.emit("sql", dialect=engine.dialect, select="t", untyped=untyped)
    answered = engine.run(f"SELECT * FROM (\n{select}) AS answered ORDER BY n")
    assert [row[2] for row in answered] == [rule.id for rule in model.explain(ROWS)]
    assert [row[3:] for row in answered] == engine.run("SELECT * FROM t ORDER BY n")


@on(*ALL)
@pytest.mark.parametrize("name", ["user", "current_date", "oid"])
def test_a_column_is_not_taken_for_a_value_of_the_engine(engine, name):
    rows = [{name: "a", "y": "A"}, {name: "b", "y": "B"}, {name: None, "y": "C"}]
    model = rulegen.learn(rows * 9, no_estimate=True)
    engine.load({name: "nominal"}, rows)
    dialect = None if engine.dialect == "duckdb" else engine.dialect  # portable has a subquery
    select = model.emit("sql", dialect=dialect, select="t", untyped=True)
    answers = engine.run(f"SELECT prediction FROM (\n{select}) AS answered ORDER BY n")
    assert answers == [("A",), ("B",), ("C",)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_column_is_cleaned_once_within_the_width_and_imports(dialect):
    model = with_a_ratio()
    select = model.emit("sql", dialect=dialect, select="t", untyped=True)
    bare = model.emit("sql", dialect=dialect, untyped=True)
    assert max(map(len, (select + bare).splitlines())) <= 100
    if dialect != "mysql":
        assert "With --select" in bare and "With --select" not in select
        rules = select[select.index("-- R") : select.index("ELSE 'F")]
        assert "clean_age_2 <=" in rules and not re.search("CAST.age|TRIM|NULLIF", rules)
    imported = rulegen.load(save("rules.sql", select), LABELLED, target="y")
    assert imported.predict(ROWS) == model.predict(ROWS)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_wrapping_breaks_no_name_or_text(dialect):
    name = dialect.identifier("a AND b c' CASE")
    items = [dialect.literal(f"it's ({n}, \\ OR END") for n in range(20)]
    sql = f"WHEN ({name} IN ({', '.join(items)}) OR {name} IS NULL) THEN 1"
    lines = wrapped(sql, "  ", dialect)
    assert all(item in lines for item in [name, *items])
    assert "".join(lines.split()) == "".join(sql.split())
    assert max(map(len, lines.splitlines())) <= 100


@on("sqlite", "duckdb", "postgres", "mysql")
def test_a_second_deployment_replaces_the_view(engine):
    engine.load({"x": "numeric"}, [{"x": 1.0}])
    for labels in ("AB", "CD"):
        model = rulegen.learn([{"x": x, "y": labels[x > 2]} for x in range(6)] * 5)
        view = model.emit("sql", dialect=engine.dialect, select="t", view="scored")
        engine.run(*view.split(";\n")[:-1])
    answers = engine.run("SELECT prediction FROM scored")
    engine.run("DROP VIEW scored")
    assert answers == [("C",)]
    assert model.verify(save("view.sql", view), db=engine.url).passed


@on("postgres")
def test_postgres_evaluates_the_rules_once_and_filters_the_table_first(engine):
    engine.load(KINDS, ROWS)
    select = with_a_ratio().emit("sql", dialect="postgres", select="t", reasons=True)
    lines = engine.run(f"EXPLAIN VERBOSE SELECT * FROM (\n{select}) AS answered WHERE n = 7")
    plan = "\n".join(line for (line,) in lines)
    # A plan shows in brackets what it takes, already worked out, from the step below.
    assert len(re.findall(r"(?<!\()CASE WHEN", plan)) == 1
    assert "Filter: (input_rows.n = 7)" in plan


def test_a_fallback_that_no_row_can_reach_is_left_out():
    model = rulegen.learn([{"x": 1, "y": label} for label in "AAB" * 5])
    assert "F1" not in model.emit("sql", select="t")


def by_hour(zone, as_text=False):
    """Return rules on the hour and the day in this zone, and their rows."""
    start = datetime(2024, 3, 20, tzinfo=UTC)
    times = [(start + timedelta(minutes=97 * n)).astimezone(zone) for n in range(400)]
    rows = [
        {"ts": time.isoformat() if as_text else time, "y": "AB"[time.hour > 11]} for time in times
    ]
    model = rulegen.learn(rows, derive="hour(ts)", no_estimate=True)
    return model.edit(add="ts <= 2024-03-25 -> B"), rows


@on("duckdb", "postgres", "spark")
@pytest.mark.parametrize("untyped", [False, True])
@pytest.mark.parametrize(
    ("zone", "as_text"),
    [(ZoneInfo("Europe/Paris"), False), (timezone(-timedelta(hours=9, minutes=30)), True)],
)
def test_timestamps_are_converted_to_the_zone_of_training(engine, untyped, zone, as_text):
    model, rows = by_hour(zone, as_text)
    model.save("rules.json")
    engine.load({"written": "nominal"}, [{"written": str(row["ts"])} for row in rows])
    kind = "TIMESTAMP" if engine.dialect == "spark" else "TIMESTAMPTZ"
    select = rulegen.load("rules.json").emit(
        "sql", dialect=engine.dialect, select="zoned", untyped=untyped
    )
    zoned = f"WITH zoned AS (SELECT n, CAST(written AS {kind}) AS ts FROM t)"
    answers = engine.run(f"{zoned} SELECT rule_id FROM (\n{select}) AS answered ORDER BY n")
    assert answers == [(rule.id,) for rule in model.explain(rows)]
    assert model.verify(save("rules.sql", select), db=engine.url).passed


@on("postgres")
def test_a_table_with_zones_is_learned_from_and_verified(engine):
    model, rows = by_hour(ZoneInfo("Asia/Tokyo"))
    cells = [{"written": str(row["ts"]), "y": row["y"]} for row in rows]
    engine.load({"written": "nominal", "y": "nominal"}, cells)
    engine.run(
        "DROP TABLE IF EXISTS zoned",
        "CREATE TABLE zoned AS SELECT CAST(written AS timestamptz) AS ts, y FROM t",
    )
    assert model.verify(db=engine.url, table="zoned").passed
    learned = rulegen.learn(engine.url, table="zoned", derive="hour(ts)", no_estimate=True)
    [(zone,)] = engine.run("SHOW TIME ZONE")
    assert f"TIMEZONE('{zone}'" in learned.emit("sql", dialect="postgres")


@pytest.mark.parametrize(
    ("dialect", "as_text"),
    [(None, False), ("mysql", False), ("sqlserver", False), ("duckdb", True)],
)
def test_a_zone_that_cannot_be_converted_is_refused(dialect, as_text):
    model, _ = by_hour(ZoneInfo("Europe/Paris"), as_text)  # as text, it has two offsets
    with pytest.raises(rulegen.RulegenError, match=r"timestamps of 'ts'.*untyped"):
        model.emit("sql", dialect=dialect)
    assert model.verify().passed


def test_sql_server_finds_the_hour_with_its_own_functions():
    rows = [
        {"ts": f"1/{day}/2024 5:30 {half}", "y": half}
        for day in range(10, 30)
        for half in ("AM", "PM")
    ]
    model = rulegen.learn(rows, derive="hour(ts)", no_estimate=True)
    sql = model.emit("sql", dialect="sqlserver", select="t")
    assert "PATINDEX" in sql and not re.search("CHAR_LENGTH|REGEXP", sql)
    assert sqlglot.parse_one(sql, "tsql")


@on("duckdb")
@pytest.mark.parametrize("untyped", [False, True])
def test_the_sql_for_bigquery_reads_yes_and_no_as_text_or_booleans(engine, untyped):
    model = rulegen.learn([{"paid": paid, "y": paid[0] * 2} for paid in ("Yes", "No")] * 9)
    case = model.emit("sql", dialect="bigquery", untyped=untyped)
    for kind, cells in (("boolean", (True, False)), ("nominal", ("Yes", "No"))):
        engine.load({"paid": kind}, [{"paid": cell} for cell in cells])
        assert engine.run(f"SELECT (\n{case}) FROM t ORDER BY n") == [("YY",), ("NN",)]


def test_dbt_reads_a_model_or_a_source():
    model = rulegen.learn(WEATHER)
    assert "FROM {{ ref('orders') }} AS" in model.emit("dbt", select="orders")
    assert "FROM {{ source('raw', 'orders') }} AS" in model.emit("dbt", select="raw.orders")
    with pytest.raises(rulegen.RulegenError, match=r"SOURCE\.TABLE"):
        model.emit("dbt", select="shop.raw.orders")


@pytest.mark.parametrize("names", [{"select": "v", "view": "V"}, {"select": "matched_rows"}])
def test_a_table_that_the_statement_would_hide_or_replace_is_refused(names):
    model = rulegen.learn([{"x": x, "y": x > 5} for x in range(12)])
    with pytest.raises(rulegen.RulegenError, match=r"replace the table|its own steps"):
        model.emit("sql", dialect="sqlite", **names)
