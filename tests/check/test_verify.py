import random
import re
import sys
from pathlib import Path

import pytest
from helpers import PENGUINS, WEATHER, cli, examples, module, on, refused, save
from hypothesis import given
from strategies import OPTIONS, any_tables
from tables import customers, customers_file

import rulegen
from rulegen.check.execution import Case, Sql, check_python, check_sql
from rulegen.db.connection import connect
from rulegen.options import EmitOptions
from rulegen.scoring.probes import probe_rows


@examples(40)
@given(any_tables(), OPTIONS)
def test_fresh_code_passes_and_every_rule_is_probed(table, options):
    model = table.learn(**options)
    model.save("rules.json")
    assert cli("verify", "rules.json").out.count("agrees") == 3
    reached = {model._rule_set.match(row).id for row in probe_rows(model._rule_set)}
    assert reached >= {rule.id for rule in model.rules} or model._rule_set.reads


MUTATIONS = [
    (r"(?<=[<>=] )\d+\.\d+", lambda t: [repr(float(t) * f) for f in (1 - 1e-9, 1 + 1e-9, 1.3)]),
    (r"(?<=')\d{4}(?=-)|(?<=date\()\d{4}", lambda t: [str(int(t) + 1)]),
    (r" <= ", lambda t: [" < ", " > "]),
    (r" > ", lambda t: [" >= ", " <= "]),
    (r" ==? ", lambda t: [" != "]),
    (r"""(?<=["'])(basic|pro|max|Yes|No|Dream|Biscoe)(?=["'])""", lambda t: [t + "x", t.upper()]),
    (r" or isnan\(\w+\)| OR \w+ IS NULL|, None|\w+ is not None and ", lambda t: [""]),
]


def mutants(source, start, end):
    for pattern, changes in MUTATIONS:
        for match in re.compile(pattern).finditer(source, source.index(start), source.rindex(end)):
            for change in changes(match[0]):
                yield source[: match.start()] + change + source[match.end() :]


def python_ids(source, rows):
    explain = module(source).explain
    return [explain(row).id for row in rows]


@pytest.mark.parametrize("simplify", [False, True])
@pytest.mark.parametrize("layout", ["flat", "nested"])
@pytest.mark.sweep
def test_mutants_are_caught_wherever_they_change_a_rule(simplify, layout, sqlite):
    """A mutant that passes must give the same rule on thousands of rows made of edge values."""
    model = rulegen.learn(customers_file(), simplify=simplify, ignore="weekday(signup)")
    rule_set, pick = model._rule_set, random.Random(0)
    probes = probe_rows(rule_set)
    cases = [Case(row, rule_set.match(row)) for row in probes]
    mixed = [{name: pick.choice(probes)[name] for name in probes[0]} for _ in range(3000)]
    wanted = [rule_set.match(row).id for row in mixed]
    sqlite.load({column.name: column.kind for column in rule_set.used}, mixed)
    caught = 0
    for source in mutants(model.emit("python", layout=layout), "\n\n    if ", "return _rule("):
        if check_python(source, "mutant.py", rule_set, cases).passed:
            assert python_ids(source, mixed) == wanted
        else:
            caught += 1
    with connect("sqlite://") as db:
        for source in mutants(model.emit("sql", select="t", layout=layout), "  SELECT", "END"):
            if check_sql(Sql.parse(source, "m"), "m", db, rule_set, cases, EmitOptions()).passed:
                assert [
                    rule for _, rule in sorted(sqlite.run(f"SELECT n, rule_id FROM ({source})"))
                ] == wanted
            else:
                caught += 1
    assert caught >= 50


@pytest.mark.parametrize(
    ("name", "flags", "old", "new"),
    [
        ("rules.py", [], '"R1", "yes"', '"R1", "no"'),
        ("rules.py", ["--to", "pandas"], '"R1", "yes"', '"R1", "no"'),
        ("rules.py", ["--to", "pandas"], 'frame, "windy"', 'frame, "wind"'),
        ("rules.py", [], "def explain", "def explain_it"),
        ("rules.sql", [], "'high' THEN 'no'", "'high' THEN 'yes'"),
        ("rules.sql", ["--select", "my.days", "--view", "v"], "'R2' THEN 'yes'", "'R2' THEN 'no'"),
        ("rules.sql", ["--dialect", "duckdb", "--untyped"], "windy", "wind"),
    ],
)
def test_an_edited_file_fails(name, flags, old, new):
    cli("compile", WEATHER, "-o", "rules.json")
    cli("compile", "rules.json", "-o", name, *flags)
    assert ("only the labels" in cli("verify", "rules.json", name, "--data", WEATHER).out) == (
        name == "rules.sql" and "--select" not in flags
    )
    save(name, Path(name).read_text(encoding="utf-8").replace(old, new))
    assert re.search(
        r"row: +\{'outlook'|does not (run|load)", cli("verify", "rules.json", name, status=1).out
    )


def test_a_stale_file_fails():
    cli("compile", PENGUINS, "--target", "species", "--max-rules", 3, "-o", "rules.py")
    cli("compile", PENGUINS, "--target", "species", "-o", "rules.json")
    assert "fingerprint" in cli("verify", "rules.json", "rules.py", status=1).out


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_a_column_of_another_type_is_named(engine):
    _, *rows = customers(200)
    rulegen.learn(customers_file(), only=["plan", "charges"]).save("rules.json")
    engine.load(
        {"plan": "nominal", "charges": "nominal"},
        [{"plan": r[0] or None, "charges": str(r[2])} for r in rows],
    )
    check = ["verify", "rules.json", "--db", engine.url, "--table", "t"]
    assert "'charges' is stored as text" in cli(*check, status=int(engine.dialect != "sqlite")).out
    assert "DIFFERS" not in cli(*check, "--untyped").out
    assert "no column 'cost'" in cli(*check, "--rename", "charges=cost", status=1).out


def test_a_collation_that_changes_answers_is_caught(sqlite):
    cli("compile", WEATHER, "-o", "rules.json")
    cli("compile", "rules.json", "-o", "rules.sql")
    sqlite.run(
        "CREATE TABLE t (outlook TEXT COLLATE NOCASE, windy, humidity)",
        "INSERT INTO t VALUES ('RAINY', 1, 'high')",
    )
    before = sqlite.path.read_bytes()
    assert (
        "'RAINY'"
        in cli(
            "verify", "rules.json", "rules.sql", "--db", sqlite.url, "--table", "t", status=1
        ).out
    )
    assert sqlite.path.read_bytes() == before


@on("postgres")
def test_code_cannot_write_to_the_database(engine):
    cli("compile", WEATHER, "-o", "rules.json")
    engine.run("CREATE SEQUENCE IF NOT EXISTS s")
    assert (
        "read-only"
        in cli(
            "verify", "rules.json", save("r.sql", "nextval('s')"), "--db", engine.url, status=1
        ).out
    )


def test_a_missing_driver_names_its_extra(monkeypatch):
    cli("compile", WEATHER, "-o", "rules.json")
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "rulegen[duckdb]" in refused("verify", "rules.json", "--db", "duckdb://")


def test_a_note_says_that_repeated_rows_are_checked_once():
    cli("compile", save("t.csv", "x,y\n" + "a,1\nb,0\n" * 20), "-o", "rules.json", "-o", "rules.py")
    done = cli("verify", "rules.json", "rules.py", "--data", "t.csv")
    assert "t.csv has 40 rows, but only 2 distinct rows" in " ".join(done.err.split())
    assert not cli("verify", "rules.json", "rules.py", "--data", save("u.csv", "x\na\nb\n")).err
