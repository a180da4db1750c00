import re

import pytest
from helpers import ROOT, cli, examples, on, refused, save
from hypothesis import given
from strategies import OPTIONS, tables
from tables import customers, customers_file

import rulegen

WAYS = [{}, {"simplify": True}, {"positive": "left"}, {"target": "charges"}, {"weight": "calls"}]


def meaning(model):
    return [(rule.id, rule.when, rule.then) for rule in model.rules]


def grid(label, times=4):
    cells = [(a, b, x) for a in "pq" for b in "uv" for x in range(20)] * times
    return [{"a": a, "b": b, "x": x, "y": label(a, b, x)} for a, b, x in cells]


def last_quarter(a, b, x):
    return "A" if a == "p" else "B" if b == "u" else "C"


def this_quarter(a, b, x):
    return "C" if (a, b) == ("q", "u") and x >= 10 else last_quarter(a, b, x)


@examples(40)
@given(tables(), OPTIONS)
def test_nothing_changes_on_the_rows_that_it_was_learned_from(table, options):
    old = table.learn(**options)
    assert meaning(old.refresh(table.arrow())) == meaning(old)


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_an_unchanged_world_keeps_its_rules(way):
    old = rulegen.learn(customers_file(rows=2000), **way)
    new = old.refresh(customers_file("next.csv", rows=2000, seed=1))
    kept = [rule for rule, own in zip(old.rules, meaning(old)) if own in meaning(new)]
    assert sum(rule.coverage for rule in kept) >= 0.9 * sum(rule.coverage for rule in old.rules)
    new.save("new.json")
    assert rulegen.load("new.json").verify().passed


def test_a_changed_segment_is_mended_under_new_ids():
    old = rulegen.learn(grid(last_quarter)).edit(name="R1=Named")
    new = old.refresh(rows := grid(this_quarter))
    assert new.predict(rows) == [row["y"] for row in rows]
    assert [r.id for r in new.rules] == ["R1", "R4", "R5", "R3"]
    assert new.rules[0].name == "Named"
    assert re.search(r"R2 +replaced by R4, R5 +B +100.0% right on 80 rows +50.0%", new.changes)
    assert new.verify().passed


def test_rules_that_no_longer_differ_merge_and_their_ids_are_retired():
    old = rulegen.learn(grid(last_quarter))
    merged = old.refresh(grid(lambda a, b, x: "A" if a == "p" else "B"))
    assert [(r.id, r.then) for r in merged.rules] == [("R1", "A"), ("R4", "B")]
    merged.save("merged.json")
    again = rulegen.load("merged.json").refresh(grid(last_quarter))
    assert [r.id for r in again.rules] == ["R1", "R5", "R6"]


@pytest.mark.parametrize("simplify", [False, True])
def test_an_edited_rule_is_flagged_and_never_changed(simplify):
    old = rulegen.learn(grid(last_quarter), simplify=simplify).edit(add="x < 5 and a = p -> C")
    new = old.refresh(grid(this_quarter))
    assert meaning(new)[0] == meaning(old)[0]
    assert "kept (edited) ! the new rows go against it" in new.changes


def test_it_obeys_the_recorded_options():
    assert len(rulegen.learn(grid(last_quarter), max_rules=3).refresh(grid(this_quarter)).rules) < 4


@on("duckdb", "postgres")
def test_a_database_gives_what_memory_gives(engine):
    old = rulegen.learn(grid(last_quarter)).edit(add="x < 2 -> A", on_unknown="refer")
    rows = grid(this_quarter)
    engine.load({"a": "nominal", "b": "nominal", "x": "numeric", "y": "nominal"}, rows)
    assert old.refresh(engine.url, table="t").emit("json") == old.refresh(rows).emit("json")


def test_a_version_1_file_is_refreshed():
    for name in ("tree", "list"):
        saved = ROOT / f"tests/fixtures/version-1-{name}.json"
        said = cli("refresh", saved, customers_file(seed=5), "-o", "new.json").out
        assert re.match(r"\d+ rules: \d+ kept", said)
        cli("verify", "new.json")


def test_new_data_needs_every_used_column():
    cli("compile", customers_file(), "-o", "rules.json")
    short = save("short.csv", [row[1:] for row in customers()])
    assert "'plan'" in refused("refresh", "rules.json", short, "-o", "rules.json")


def test_a_holdout_flags_the_rule_that_decayed():
    listing = rulegen.learn(grid(last_quarter)).emit("text", holdout=grid(this_quarter))
    assert re.findall(r"(?m)^(R\d).*↓", listing) == ["R2"]
