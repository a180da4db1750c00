"""SQL in real engines: as tables are loaded, at size, and when it is wrong."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
import sqlglot
from helpers import WEATHER, cli, examples, in_node, module, need, on, refused, save
from hypothesis import given
from hypothesis import strategies as st
from strategies import NAMES, OPTIONS, tables
from tables import chain, customers, noise

import rulegen
from rulegen.emit.sql import output_names
from rulegen.sql.dialects import DIALECTS

ALL = ("sqlite", "duckdb", "postgres", "mysql", "spark")


def load_csv(engine, path, header, typed):
    """As people do it in each engine."""
    path = Path(path).resolve()
    kinds = (
        ["text", "text", "double precision", "date", "boolean", "integer", "text"]
        if typed
        else ["text"] * len(header)
    )
    create = [
        "DROP TABLE IF EXISTS loaded",
        f"CREATE TABLE loaded ({', '.join(f'{n} {k}' for n, k in zip(header, kinds))})",
    ]
    if engine.dialect == "sqlite":
        subprocess.run([need("sqlite3"), engine.path, f".import --csv '{path}' loaded"], check=True)
    elif engine.dialect == "duckdb":
        engine.run(f"CREATE TABLE loaded AS SELECT * FROM read_csv('{path}')")
    elif engine.dialect == "spark":
        engine.session.read.csv(str(path), header=True, inferSchema=True).createOrReplaceTempView(
            "loaded"
        )
    elif engine.dialect == "postgres":
        engine.run(*create)
        with (
            engine.connect() as db,
            db.cursor().copy("COPY loaded FROM STDIN (FORMAT csv, HEADER)") as copy,
        ):
            copy.write(path.read_bytes())
    else:
        cells = ", ".join(
            f"{n} = NULLIF(@{n}, '')" + " = 'true'" * (k == "boolean")
            for n, k in zip(header, kinds)
        )
        into = f"({', '.join('@' + n for n in header)}) SET {cells}" if typed else ""
        form = (
            "CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' ENCLOSED BY '\"' LINES TERMINATED BY"
            " '\\r\\n' IGNORE 1 LINES"
        )
        engine.run(*create, f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE loaded {form} {into}")


def recounted(engine, model, **settings):
    select = model.emit(
        "sql", dialect=engine.dialect, select="loaded", lowercase_names=True, **settings
    )
    found = engine.run(f"SELECT rule_id, COUNT(*) FROM ({select}) AS answered GROUP BY rule_id")
    assert dict(found) == {rule.id: rule.rows for rule in model.rules}


@on(*ALL)
@pytest.mark.parametrize("raw", [False, True])
def test_a_loaded_table_gives_each_rule_its_rows(engine, raw):
    header, *rows = customers()
    if raw:
        rows = [
            [f" {r[0]}\t" if r[0] == "max" else r[0] or "?", r[1], r[2] or " ", *r[3:]]
            for r in rows
        ]
    model = rulegen.learn(save("t.csv", [header, *rows]), algorithm="id3", max_depth=5)
    assert len(model._rule_set.used) == 6
    load_csv(engine, "t.csv", header, typed=not raw)
    recounted(engine, model, untyped=raw)
    model.save("rules.json")
    cli(
        "verify",
        "rules.json",
        "--db",
        engine.url,
        "--table",
        "loaded",
        "--lowercase-names",
        *["--untyped"] * raw,
    )


@on(*ALL)
@pytest.mark.parametrize("pattern", ["%d/%m/%Y 10:30", "%b %d, %Y"])
def test_raw_text_is_read_as_the_training_file_was(engine, pattern):
    header, *rows = customers()
    for n, row in enumerate(rows):
        euros = f"{row[2]:,.2f} €".translate(str.maketrans(",.", ".,")) if row[2] else "none"
        row[2:6] = (
            euros,
            row[3].strftime(pattern).lstrip("0") if n % 20 else "N/A",
            row[4],
            row[5] or -999,
        )
    model = rulegen.learn(
        save("t.csv", [header, *rows]), algorithm="id3", max_depth=5, missing=["none", "-999"]
    )
    load_csv(engine, "t.csv", header, typed=False)
    recounted(engine, model, untyped=True)
    model.save("rules.json")
    cli("verify", "rules.json", "--db", engine.url, "--untyped")


@cache
def large():
    return [(rulegen.learn(rows, algorithm="id3"), rows) for rows in (noise(5600), chain())]


@on(*ALL)
def test_a_large_tree_and_a_deep_chain_run(engine):
    assert len(large()[0][0].rules) >= 2000
    assert max(node.depth for node in large()[1][0]._rule_set.tree.nodes) == 150
    for model, rows in large():
        rows = rows[:300]
        engine.load(
            {name: "nominal" if isinstance(v, str) else "numeric" for name, v in rows[0].items()},
            rows,
        )
        found = engine.run(f"SELECT n,\n{model.emit('sql', dialect=engine.dialect)}FROM t")
        assert [label for _, label in sorted(found)] == [row["y"] for row in rows]


def test_sql_server_gets_at_most_ten_levels():
    for model, _ in large():
        depth = deepest = 0
        for word in re.findall(r"\b(?:CASE|END)\b", model.emit("sql", dialect="sqlserver")):
            depth += 1 if word == "CASE" else -1
            deepest = max(deepest, depth)
        assert 1 <= deepest <= 10


@on(*ALL)
@pytest.mark.parametrize("name", ["outlok", "Out look"])
def test_a_misspelt_column_is_an_error(engine, name):
    engine.load(
        {"outlook": "nominal", "windy": "boolean", "humidity": "nominal"},
        [{"outlook": "sunny", "windy": True, "humidity": "high"}],
    )
    select = rulegen.learn(WEATHER).emit(
        "sql", dialect=engine.dialect, select="t", rename={"outlook": name}
    )
    with pytest.raises(Exception, match=name):
        engine.run(select)


@on(*ALL)
def test_a_view_in_a_schema_with_named_answers(engine):
    schema = {
        "sqlite": "main.",
        "duckdb": "main.",
        "postgres": "public.",
        "mysql": "test.",
        "spark": "",
    }[engine.dialect]
    engine.load({"x": "numeric", "rule_id": "nominal"}, [{"x": 1.0, "rule_id": "theirs"}])
    model = rulegen.learn(
        [{"x": x, "y": y} for x, y in [(1, "A"), (1, "A"), (1, "B"), (1, "B"), (1, "A"), (5, "B")]],
        algorithm="id3",
        positive="B",
        cutoff=0.5,
    )
    view = model.emit(
        "sql", dialect=engine.dialect, select=f"{schema}t", view=f"{schema}scored", as_name="risk"
    )
    view = (
        view.replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW")
        if engine.dialect == "spark"
        else view
    )
    [(label, rule, *shares, theirs)] = engine.run(
        *view.split(";\n")[:-1],
        "SELECT risk, risk_rule_id, risk_confidence, risk_rate, rule_id FROM scored",
    )
    engine.run("DROP VIEW scored")
    assert (label, rule, list(map(float, shares)), theirs) == ("B", "R1", [0.5, 0.5], "theirs")


@examples(40)
@given(tables([n for n in NAMES if not re.search(r'["./?\\`\[{*\n]', n)]), OPTIONS, st.booleans())
def test_the_dialects_that_we_cannot_run_parse(table, options, untyped):
    model = table.learn(**options)
    values = {
        v
        for rule in model._rule_set.all_rules
        for t in rule.when
        for v in t.values
        if isinstance(v, str)
    }
    for ours, theirs in (
        ("sqlserver", "tsql"),
        ("bigquery", "bigquery"),
        ("snowflake", "snowflake"),
    ):
        parsed = sqlglot.parse_one(
            model.emit("sql", dialect=ours, select="a.b", untyped=untyped), theirs
        )
        names = {column.name for column in parsed.find_all(sqlglot.exp.Column)}
        defined = {alias.alias for alias in parsed.find_all(sqlglot.exp.Alias)}
        defined -= set(output_names(model._rule_set, None).values())
        wanted = {"rule_id", "*", *defined, *(column.name for column in model._rule_set.used)}
        assert set(map(DIALECTS[ours].fold, names)) == set(map(DIALECTS[ours].fold, wanted))
        assert values <= {
            node.this for node in parsed.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
        }


@pytest.mark.parametrize(
    ("header", "value", "flags", "reason"),
    [
        (["x" * 64, "b"], "v", ["--dialect", "postgres"], "over 63 bytes"),
        (["a", "A"], "v", ["--dialect", "duckdb"], "two columns called"),
        (["${a}", "b"], "v", ["--dialect", "spark"], "'${' in the name"),
        (["a.b", "b"], "v", ["--dialect", "bigquery"], "'.' in the name"),
        (["a", "b"], "v\0w", ["--encoding", "utf-8"], "NUL"),
        (["a", "prediction"], "v", ["--select", "t"], "--as NAME"),
        (["a", "b"], "v", ["--view", "v"], "--select TABLE"),
        (["a", "b"], "v", ["--rename", "q=r"], "no column 'q'"),
        (["a", "b"], "v", ["--dialect", "postgress"], "Closest match: 'postgres'"),
    ],
)
def test_what_cannot_be_said_is_refused(header, value, flags, reason):
    save("t.csv", [[*header, "y"], *[[value, "k", "A"], ["u", "k", "B"]] * 9])
    assert reason in refused("compile", "t.csv", "--to", "sql", *flags)


@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize("untyped", [False, True])
@pytest.mark.parametrize("when", ["x not in (a, b)", "x != a", "x is present"])
def test_no_blank_passes_a_test_for_all_but_some_values(engine, untyped, when):
    model = rulegen.learn([{"x": x, "y": "in"} for x in "abc"], missing="-", on_unknown="out")
    model = model.edit(add=f"{when} -> out")
    blanks = [None, "-", *(["", " ", "?"] if untyped else [])]
    engine.load({"x": "nominal"}, [{"x": x} for x in ["c", *blanks]])
    case = model.emit("sql", dialect=engine.dialect, untyped=untyped)
    found = [row[0] for row in engine.run(f"SELECT (\n{case}) FROM t ORDER BY n")]
    assert found == ["out", *["in"] * len(blanks)]


@on("duckdb", "postgres", "spark")
def test_the_plain_sql_has_the_guards_that_its_training_cells_call_for(engine):
    texts, numbers = ["n ", "n", "", "?", "s", " s"], [float("nan"), 1.0, 2.0, 9.0, 9.5]
    rows = [
        {"a": a, "x": x, "y": "AB"[("s" in a) + (x > 5) == 1] + "!" * (a in "?")}
        for a in texts
        for x in numbers
    ] * 4
    engine.load({"a": "nominal", "x": "numeric", "y": "nominal"}, rows, "loaded")
    model = rulegen.learn(engine.url, table="loaded", ignore="n", algorithm="id3")
    recounted(engine, model)
    clean = rulegen.learn([row for row in rows if row["a"] in ("n", "s") and row["x"] > 0])
    assert not re.search("TRIM|NULLIF|NANVL|''", clean.emit("sql", dialect=engine.dialect))


@on("sqlite", "duckdb", "postgres", "mysql")
def test_a_whole_answer_is_not_divided_as_an_integer(engine):
    model = rulegen.learn([{"x": x % 2, "y": 50 + x % 2} for x in range(40)], outcome="quantity")
    engine.load({"x": "numeric"}, [{"x": 0.0}])
    [(share,)] = engine.run(f"SELECT (\n{model.emit('sql', dialect=engine.dialect)}) / 100 FROM t")
    assert float(share) == 0.5


@on("mysql")
@pytest.mark.parametrize("untyped", [False, True])
def test_mysql_bits_are_booleans(engine, untyped):
    model = rulegen.learn([{"flag": flag, "y": "AB"[flag]} for flag in (False, True)] * 5)
    engine.run(
        "DROP TABLE IF EXISTS bits",
        "CREATE TABLE bits (flag BIT(1), y TEXT)",
        "INSERT INTO bits VALUES (0, 'A'), (1, 'B')",
    )
    case = model.emit("sql", dialect="mysql", untyped=untyped)
    assert engine.run(f"SELECT (\n{case}) FROM bits ORDER BY y") == [("A",), ("B",)]
    assert model.verify(db=engine.url, table="bits", untyped=untyped).passed
    assert model.evaluate(engine.url, table="bits").figures["accuracy"] == 1


@on("mysql")
def test_a_blank_among_months_lets_mysql_create_a_table(engine):
    rows = [{"month": month, "y": "AB"[month > "06"]} for month in ("01/2024", "09/2024")] * 5
    select = rulegen.learn(rows).emit("sql", dialect="mysql", untyped=True, select="t")
    engine.load({"month": "nominal"}, [{"month": cell} for cell in ("01/2024", "?", "09/2024")])
    found = engine.run(
        "DROP TABLE IF EXISTS made",
        f"CREATE TABLE made AS {select}",
        "SELECT rule_id FROM made ORDER BY n",
    )
    assert found == [("R1",), ("F1",), ("R2",)]


SPELT = {
    "accounts": ["($5,000.00)", "$ -", "$(20.50)", "$30.00", "$1,500.00"],
    "lakhs": ["900", "99,000", "1,50,000", "12,00,000", "1,00,00,000"],
    "two separators": ["01/20/2022", "02-03-2022", "03/25/2022", "04-01-2022", "11/30/2022"],
}


@on(*ALL)
@pytest.mark.parametrize("kind", SPELT)
def test_a_spelling_is_read_alike_in_every_target(engine, kind):
    cells = SPELT[kind]
    rows = [{"x": cell, "y": f"c{j}"} for j, cell in enumerate(cells)]
    model = rulegen.learn(
        save("t.csv", [["x", "y"], *[row.values() for row in rows] * 3]), algorithm="id3"
    )
    wanted = [row["y"] for row in rows]
    assert model._rule_set.used[0].is_ordered
    assert [rule.then for rule in model.rules] == (
        ["c0", "c2", "c1", "c3", "c4"] if kind == "accounts" else wanted
    )
    model.save("rules.json")
    model = rulegen.load("rules.json")
    engine.load({"x": "nominal"}, rows)
    case = model.emit("sql", dialect=engine.dialect, untyped=True)
    assert [row[0] for row in engine.run(f"SELECT (\n{case}) FROM t ORDER BY n")] == wanted
    assert list(map(module(model.emit("python")).predict, rows)) == model.predict(rows) == wanted
    assert [label for _, label in in_node([model.emit("javascript")], [rows])[0]] == wanted
