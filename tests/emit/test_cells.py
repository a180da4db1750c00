"""Awkward cells mean the same in every target."""

import json
from datetime import date, timedelta

import pyarrow as pa
import pytest
from helpers import cli, in_node, module, on, read_rows, save

import rulegen

ALL = ("sqlite", "duckdb", "postgres", "mysql", "spark")
DAYS = [date(2022, 9, 20) + timedelta(47 * n) for n in range(12)]
COLUMNS = {
    "minus": ["−5", "-2", "−0.5", "3"],
    "minus and format": ["−1.500,5", "2,5", "1.000"],
    "infinite": ["-inf", "1", "2", "Infinity"],
    "dots": ["1", ".", "7"],
    "money": ["$31,000", "$900", "$2,500"],
    "line breaks": ["a\r\nb", "c\rd", "e\nf", "g"],
    **{
        pattern: [day.strftime(pattern).upper() for day in DAYS]
        for pattern in ("%d%b%Y", "%d%b%Y:10:30:00", "%Y.%m.%d.", "%d. %m. %Y", "%Y-%m", "%b %Y")
    },
}


def learned(name):
    """A rule for each cell, so that any misreading shows."""
    cells = [*COLUMNS[name], ""] if name != "dots" else COLUMNS[name]
    data = save("t.csv", [["x", "y"], *([cell, f"c{j}"] for j, cell in enumerate(cells))])
    model = rulegen.learn(data, algorithm="id3")
    rows = read_rows(data)
    assert model.predict(data) == [row["y"] for row in rows]
    assert (model._rule_set.columns[0].kind == "nominal") == (name == "line breaks")
    return model, rows


@pytest.mark.parametrize("name", COLUMNS)
def test_in_python_and_javascript(name):
    model, rows = learned(name)
    wanted = [row["y"] for row in rows]
    assert list(map(module(model.emit("python")).predict, rows)) == wanted
    assert [label for _, label in in_node([model.emit("javascript")], [rows])[0]] == wanted
    assert model.verify(data="t.csv", untyped="%" not in name).passed


@on(*ALL)
def test_in_untyped_sql(engine):
    for name in COLUMNS:
        model, rows = learned(name)
        engine.load({"x": "nominal"}, rows)
        code = model.emit("sql", dialect=engine.dialect, untyped=True)
        found = sorted(engine.run(f"SELECT n,\n{code} FROM t"))
        assert [label for _, label in found] == [row["y"] for row in rows], name


def test_a_saved_value_with_a_carriage_return_stays_exact():
    rows = [{"x": "a\nb", "y": "A"}, {"x": "c", "y": "B"}, {"x": "c", "y": "B"}]
    saved = json.loads(rulegen.learn(rows, algorithm="id3").emit("json").replace("\\n", "\\r"))
    model = rulegen.load(save("rules.json", saved))
    rows = [{"x": "a\rb"}, {"x": "a\nb"}]
    assert (
        model.predict(rows) == list(map(module(model.emit("python")).predict, rows)) == ["A", "B"]
    )


@on("duckdb", "postgres", "mysql", "spark")
def test_a_single_precision_value_is_the_double_that_it_equals(engine):
    model = rulegen.learn([{"x": 0.2, "y": "low"}, {"x": 0.4, "y": "high"}], algorithm="id3")
    assert model.predict(pa.table({"x": pa.array([0.3], pa.float32())})) == ["high"]
    single = "FLOAT" if engine.dialect == "mysql" else "REAL"
    if engine.dialect == "spark":
        engine.run("CREATE OR REPLACE TEMP VIEW singles AS SELECT CAST(0.3 AS REAL) AS x")
    else:
        create = f"CREATE TABLE singles (x {single})"
        engine.run("DROP TABLE IF EXISTS singles", create, "INSERT INTO singles VALUES (0.3)")
    portable = [None] if engine.dialect in ("duckdb", "postgres") else []
    for dialect in (engine.dialect, *portable):
        for untyped in (False, True):
            code = model.emit("sql", dialect=dialect, untyped=untyped)
            assert engine.run(f"SELECT\n{code} FROM singles") == [("high",)], code
    assert model.verify(db=engine.url, table="singles").passed


def test_what_sql_cannot_know_is_said():
    cells, said = ["Yes", "yes"], "into one boolean"
    cli("compile", save("t.csv", [["x", "y"], *zip(cells * 9, "AB" * 9)]), "-o", "rules.json")
    assert said in cli("compile", "rules.json", "--to", "sql", "--dialect", "duckdb").err
    assert said not in cli("compile", "rules.json", "--to", "sql", "--dialect", "sqlite").err


def test_a_column_named_true_on_sqlite(sqlite):
    rows = [{"true": t, "b": b, "y": t == "p" and b} for t in "pq" for b in (False, True)] * 5
    model = rulegen.learn(rows)
    sqlite.load({"true": "nominal", "b": "boolean"}, rows)
    assert model.verify().passed
    assert model.verify(db=sqlite.url, table="t").passed


def test_snowflake_and_sql_server_as_their_manuals_say():
    rows = [{"rank": r, "day": d, "y": r > 1 and d > DAYS[0]} for r in (1, 2) for d in DAYS[:2]]
    model = rulegen.learn(rows, algorithm="id3")
    assert '"RANK" <= ' in model.emit("sql", dialect="snowflake")
    assert '"rank" <= ' in model.emit("sql", dialect="snowflake", rename={"rank": '"rank"'})
    code = model.emit("sql", dialect="sqlserver", untyped=True)
    assert "TRY_CAST([rank] AS float)" in code
    assert "CONVERT(nvarchar(max), day, 126)" in code
