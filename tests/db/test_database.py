"""Learning and evaluating inside a database."""

import json

import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import PENGUINS, cli, examples, on, refused, save
from hypothesis import given
from strategies import OPTIONS, any_tables
from tables import customers

import rulegen
from rulegen.db import dataset
from rulegen.db.connection import Connection
from rulegen.db.histograms import DatabaseHistograms
from rulegen.learner.trees.auto import HINDSIGHT_ROUNDS

SETUP = 9  # queries that survey the columns, and confirm the figures
SAMPLING = 1  # for the expected score
UNLABELLED = 9  # that survey and count the rows without an outcome
KINDS = dict(
    zip(customers(0)[0], ["nominal", "nominal", "numeric", "date", "boolean", "numeric", "nominal"])
)


def typed(rows=600, seed=0):
    header, *cells = customers(rows, seed)
    rows = [dict(zip(header, (None if cell == "" else cell for cell in row))) for row in cells]
    return [row | {"active": row["active"] == "true", "calls": float(row["calls"])} for row in rows]


def saved(model):
    return json.loads(model.emit("json")) | {"options": None}


@on("duckdb", "postgres", "spark")
def test_the_same_rules_as_in_memory_with_few_queries(engine, monkeypatch):
    rows = typed()
    rows[0]["churn"], rows[1]["plan"], rows[2]["charges"] = None, " pro ", float("nan")
    engine.load(KINDS, rows)
    queries, stream = [], Connection.stream
    monkeypatch.setattr(
        Connection, "stream", lambda db, query: stream(db, queries.append(query) or query)
    )
    depth = 2 if engine.dialect == "spark" else 5
    inside = rulegen.learn(engine.url, table="t", ignore="n", max_depth=depth)
    assert saved(inside) == saved(rulegen.learn(pa.Table.from_pylist(rows), max_depth=depth))
    growing = 2 * depth * (2 + HINDSIGHT_ROUNDS)  # two a level, each pass
    assert len(queries) <= SETUP + SAMPLING + UNLABELLED + growing
    queries.clear()
    inside = rulegen.learn(engine.url, table="t", ignore="n", max_depth=depth, algorithm="id3")
    assert len(queries) <= SETUP + SAMPLING + UNLABELLED + depth
    assert depth < len(inside.rules)


@on("spark")
def test_a_spark_frame(engine):
    engine.load(KINDS, typed())
    frame, before = (
        engine.session.table("t").select("plan", "calls", "churn"),
        engine.run("SHOW TABLES"),
    )
    options = {"algorithm": "id3", "max_depth": 1}
    assert (
        rulegen.learn(frame, **options).rules
        == rulegen.learn(typed(), only=["plan", "calls"], **options).rules
    )
    assert engine.run("SHOW TABLES") == before


@examples(40)
@given(any_tables(), OPTIONS)
def test_duckdb_learns_what_memory_learns(table, options):
    pyarrow.parquet.write_table(table.arrow(), "t.parquet")
    assert saved(rulegen.learn("duckdb://", table="t.parquet", **table.options(options))) == saved(
        table.learn(**options)
    )


@on("duckdb", "postgres")
@pytest.mark.parametrize(
    "options", [{"simplify": True}, {"algorithm": "cart"}, {"positive": "left", "simplify": True}]
)
def test_a_sample_is_announced_and_the_figures_count_every_row(
    engine, options, monkeypatch, caplog
):
    monkeypatch.setattr(dataset, "SAMPLE", 300)
    engine.load(KINDS, typed(1000))
    model = rulegen.learn(
        engine.url, query="SELECT * FROM t;", ignore="n", no_estimate=True, **options
    )
    ids = [rule.id for rule in model.explain(typed(1000))]
    assert {rule["id"]: rule["rows"] for rule in model.records()} == {i: ids.count(i) for i in ids}
    assert "sample of about 300 rows" in caplog.text


@on("spark")
def test_spark_draws_a_sample(engine, monkeypatch, caplog):
    """Spark is slow, so it gets only one of the cases above."""
    test_a_sample_is_announced_and_the_figures_count_every_row(
        engine, {"simplify": True}, monkeypatch, caplog
    )


def test_duckdb_reads_a_csv_file_as_rulegen_does():
    save("t.csv", customers())
    assert saved(rulegen.learn("duckdb://", table="t.csv")) == saved(rulegen.learn("t.csv"))
    save("t.csv", [[*row[:2], row[2] or " ", row[-1]] for row in customers()])
    assert (
        rulegen.learn("duckdb://", table="t.csv", numeric="charges").rules
        == rulegen.learn("t.csv").rules
    )


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_evaluate_gives_the_report_that_a_file_gives(engine):
    rulegen.learn(typed()).save("rules.json")
    rows = typed(300, seed=1)
    rows[0]["plan"], rows[1]["plan"], rows[2]["churn"] = "PRO", "ultra", None
    engine.load(KINDS, rows)
    pyarrow.parquet.write_table(pa.Table.from_pylist(rows), "t.parquet")
    inside = json.loads(cli("evaluate", "rules.json", engine.url, "--table", "t", "--json").out)
    assert inside == json.loads(cli("evaluate", "rules.json", "t.parquet", "--json").out)
    assert inside["fallbacks"]["rows"] == 2


def test_evaluate_refuses_text_that_is_no_number(duckdb):
    rulegen.learn(typed(), only=["plan", "charges"]).save("rules.json")
    duckdb.load({"plan": "nominal", "charges": "nominal"}, [{"plan": "basic", "charges": "lots"}])
    assert "'lots'" in refused("evaluate", "rules.json", duckdb.url, "--table", "t")


@on("postgres")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DELETE FROM t WHERE n < 5", "changed while"),
        ("UPDATE t SET plan = 'ultra' WHERE n = 3", "changed while"),
        ("UPDATE t SET churn = 'left' WHERE n < 20", "changed while"),
        (
            (
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <>"
                " pg_backend_pid() AND backend_type = 'client backend'"
            ),
            "database is up",
        ),
    ],
)
def test_a_change_or_a_lost_connection_gives_an_error_and_no_output(
    engine, change, message, monkeypatch, tmp_path
):
    engine.load(KINDS, typed())
    count = DatabaseHistograms.histograms

    def disturbed(counter, nodes):
        if nodes[0].depth == 1:
            engine.run(change)
        return count(counter, nodes)

    monkeypatch.setattr(DatabaseHistograms, "histograms", disturbed)
    assert message in refused("compile", engine.url, "--table", "t", "-o", "rules.json")
    assert not list(tmp_path.iterdir())


@on("spark")
def test_a_relative_path_starts_in_the_current_folder(engine, monkeypatch, tmp_path):
    for label in ("first", "second"):
        (tmp_path / label).mkdir()
        monkeypatch.chdir(tmp_path / label)
        path = save("t.csv", f"a,y\n1,{label}\n2,{label}\n")
        assert saved(rulegen.learn(engine.url, table=path))["classes"] == [label]


@on("spark")
def test_a_server_lost_before_tidying_does_not_hide_the_error(engine, monkeypatch):
    def lost(*_):
        raise ConnectionError("the server has gone")

    path = save("t.csv", "a,y\n1,A\n2,B\n")
    monkeypatch.setattr(type(engine.session), "sql", lost)
    monkeypatch.setattr(type(engine.session.catalog), "dropTempView", lost)
    assert "the server has gone" in refused("compile", engine.url, "--table", path)


def test_bad_sources(duckdb, sqlite):
    duckdb.run("CREATE TABLE empty (a INT, y TEXT)")
    sqlite.run("CREATE TABLE t (a, y)")
    assert "--table NAME or --query" in refused("compile", duckdb.url)
    assert "nope" in refused("compile", duckdb.url, "--table", "nope")
    assert "no rows" in refused("compile", duckdb.url, "--table", "empty")
    assert "no such database" in refused("compile", "duckdb:///none.duckdb", "--table", "t")
    assert "not SQLite" in refused("compile", sqlite.url, "--table", "t")


def sized():
    return [
        row
        | {
            "w": 0.1 + row["calls"] / 7,
            "times": float(n % 3),
            "paid": n % 7 / 3 + 9 * row["active"],
        }
        for n, row in enumerate(typed())
    ]


SIZED = KINDS | dict.fromkeys(["w", "times", "paid"], "numeric")
OUTCOMES = [
    {"target": "paid", "outcome": "quantity", "weight": "w", "count": "times"},
    {"target": "paid", "exposure": "w"},
    {"target": "churn", "weight": "w", "cost": {"left": 3}},
]


@on("duckdb", "postgres", "spark")
def test_weights_and_quantities_give_the_same_bytes(engine):
    engine.load(SIZED, sized())
    for options in OUTCOMES[: 1 if engine.dialect == "spark" else 3]:
        given = options | {"only": "plan,charges,active", "max_depth": 2}
        inside = rulegen.learn(engine.url, table="t", **given)
        assert inside.emit("json") == rulegen.learn(pa.Table.from_pylist(sized()), **given).emit(
            "json"
        )
        assert len(inside.rules) > 1


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_weights_and_quantities_are_evaluated_as_in_a_file(engine):
    engine.load(SIZED, sized())
    for options in OUTCOMES[: 1 if engine.dialect == "spark" else 3]:
        model = rulegen.learn(sized()[:300], max_rules=4, **options)
        assert str(model.evaluate(engine.url, table="t")) == str(model.evaluate(sized()))


def test_a_text_file_through_duckdb_reads_as_the_file_does():
    ways = [
        rulegen.learn(source, "body_mass_g", missing="NA", **more)
        for source, more in ((PENGUINS, {}), ("duckdb://", {"table": str(PENGUINS)}))
    ]
    assert not ways[0].classes
    assert ways[0].rules == ways[1].rules
