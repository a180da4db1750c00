"""A whole query is imported with its meaning, or is refused."""

import random

import duckdb
import pyarrow as pa
import pytest
from helpers import examples, save
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.errors import quoted

ROWS = [{"id": n, "a": n * 7 % 11, "b": n * 3 % 7, "y": "pq"[n % 2]} for n in range(40)]
CASE = "CASE WHEN a > 4 THEN 'p' WHEN b < 3 THEN 'r' ELSE 'q' END"
RENAMED = """WITH c AS (SELECT id, a AS home FROM u)
SELECT CASE WHEN home > 4 AND a < 4 THEN 'p' ELSE 'q' END FROM t JOIN c USING (id)"""
STEPS = [
    "AS (SELECT * FROM {s})",
    "AS (SELECT id, b AS a, a AS b FROM {s})",
    "AS (SELECT id, a + 2 AS a, b FROM {s} WHERE id > 3)",
    "AS (SELECT * REPLACE (b * 2 AS b) FROM {s})",
    "AS (SELECT * RENAME (a AS b, b AS a) FROM {s})",
    "AS (SELECT a - 3 AS a, * FROM {s})",
    "AS (SELECT *, b AS a FROM {s})",
    "AS (SELECT x.id, a, x.b FROM {s} x LEFT JOIN u ON u.k = x.b)",
    "(id, b, a) AS (SELECT id, a, b FROM {s})",
    "(id, b, a) AS (SELECT * FROM {s})",
    "AS (SELECT x.id, x.a, x.b FROM {s} x JOIN u ON u.k = x.b)",
    "AS (SELECT x.id, x.a, u.b FROM {s} x LEFT JOIN u ON u.b = x.b)",
    "AS (SELECT x.id, z.a, x.b FROM {s} x JOIN t z ON z.id = x.id + 1)",
    "AS (SELECT id, z.a, b FROM {s} x, LATERAL (SELECT x.a / 2 AS a) z)",
    "AS (SELECT id, a, b FROM {s} UNION ALL SELECT id, b, a FROM {s})",
    "AS (SELECT id, a, b FROM {s} UNION ALL SELECT id, a, b FROM {s})",
    "AS (SELECT id, MAX(a) OVER (PARTITION BY b) AS a, b FROM {s})",
]


def imported(sql, rows=ROWS, **options):
    return rulegen.load(save("policy.sql", sql), rows, target="y", **options)


def test_any_query_is_refused_or_answers_as_duckdb_does():
    db = duckdb.connect()
    db.register("t", pa.Table.from_pylist(ROWS))
    db.execute("CREATE TABLE u AS SELECT 2 AS k, 2 AS b")
    accepted = []

    @examples(100)
    @given(st.integers(0, 10**6))
    def check(seed):
        pick, source, steps = random.Random(seed), "t", []
        for number in range(pick.randrange(1, 4)):
            steps.append(f"c{number} {pick.choice(STEPS).format(s=source)}")
            source = f"c{number}"
        sql = f"WITH {', '.join(steps)} SELECT id, {CASE} AS d FROM {source}"
        try:
            answers = imported(sql, dialect="duckdb").predict(ROWS)
        except rulegen.RulegenError:
            return
        accepted.append(sql)
        assert all(answers[key] == answer for key, answer in db.execute(sql).fetchall()), sql

    check()
    assert len(accepted) > 10


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"SELECT {CASE} FROM (SELECT SUM(a) AS a, b FROM t GROUP BY b)", "one row"),
        (RENAMED, "renamed in a joined table"),
        (RENAMED.replace("a AS home", "a + 1 AS home"), "from two tables"),
        (
            "SELECT IF(u.a > 4, 'p', 'q') FROM (SELECT id, a FROM t) x JOIN u USING (id)",
            "two tables have",
        ),
        (f"UPDATE t SET a = 1; SELECT {CASE} FROM t", "earlier statement"),
        (f"SELECT UPPER(d) FROM (SELECT {CASE} AS d FROM t)", "whole CASE"),
        (f"SELECT *, {CASE} AS e FROM (SELECT *, {CASE} AS d FROM t)", "several CASEs"),
        (f"SELECT TOP 5 {CASE} FROM t", "dialect='sqlserver'"),
    ],
)
def test_a_refusal_gives_its_reason(sql, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        imported(sql)


def test_a_comment_names_a_rule_on_a_column_of_a_dbt_model():
    model = imported(
        """{{ config(meta={'a': {'b': 1}}, post_hook="grant {{ ref('x') }}") }}
        WITH c AS (SELECT a * 2 AS twice FROM {{ ref('t') }})
        SELECT COALESCE(CASE
          -- Large
          WHEN twice > 8 THEN 'p' END, 'q') AS d FROM c"""
    )
    assert [(rule.name, rule.when) for rule in model.rules] == [("Large", "a * 2 > 8")]
    assert "The whole query was run" in str(model.verify("policy.sql"))


def test_a_renamed_column_of_a_joined_table_is_read_under_its_new_name():
    rows = [row | {"home": row["b"]} for row in ROWS]
    wanted = ["p" if row["home"] > 4 and row["a"] < 4 else "q" for row in rows]
    assert imported(RENAMED, rows).predict(rows) == wanted


def test_a_note_names_the_table_of_each_column_of_a_join(monkeypatch):
    notes = []
    monkeypatch.setattr("rulegen.sql.statement.note", notes.append)
    imported("SELECT IF(o.a > 4 AND c.b < 3, 'p', 'q') FROM orders o CROSS JOIN customers c")
    assert f"{quoted('a')} from {quoted('orders')}, {quoted('b')} from " in notes[0]
    assert quoted("customers") in notes[0]


def test_a_field_is_the_column_with_its_dotted_name():
    rows = [row | {"buyer.a": row["b"]} for row in ROWS]
    model = imported("SELECT CASE WHEN buyer.a > 4 THEN 'p' ELSE 'q' END FROM t", rows)
    assert model.predict(rows) == ["p" if row["b"] > 4 else "q" for row in ROWS]


def test_verify_does_not_call_a_part_of_a_query_agreement():
    model = imported(f"SELECT a, b, {CASE} AS d FROM t JOIN u ON k = id")
    verification = model.verify("policy.sql")
    assert not verification.passed and "NOT PROVED" in str(verification)
    with duckdb.connect("shop.duckdb") as db:
        db.execute("CREATE TABLE t AS SELECT 1 id, 5 a, 2 b; CREATE TABLE u AS SELECT 1 k")
    assert model.verify("policy.sql", db="duckdb:///shop.duckdb").passed
