import csv
import math
import random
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
@pytest.mark.sweep
def test_an_unchanged_world_keeps_its_rules(way):
    old = rulegen.learn(customers_file(rows=2000), **way)
    new = old.refresh(customers_file("next.csv", rows=2000, seed=1))
    kept = [rule for rule, was in zip(old.rules, meaning(old)) if was in meaning(new)]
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
        report = cli("refresh", saved, customers_file(seed=5), "-o", "new.json").out
        assert re.match(r"\d+ rules: \d+ kept", report)
        cli("verify", "new.json")


def test_new_data_needs_every_used_column():
    cli("compile", customers_file(), "-o", "rules.json")
    short = save("short.csv", [row[1:] for row in customers()])
    assert "'plan'" in refused("refresh", "rules.json", short, "-o", "rules.json")


def test_a_holdout_and_evaluate_flag_the_same_rules():
    model, rows = rulegen.learn(grid(last_quarter)), grid(this_quarter)
    assert re.findall(r"(?m)^(R\d).*↓", model.emit("text", holdout=rows)) == ["R2"]
    for wrong in range(12):
        rows = [row | ({"y": "B"} if j < wrong else {}) for j, row in enumerate(grid(last_quarter))]
        flagged = [r["id"] for r in model.evaluate(rows).figures["rules"] if r["drift"]]
        assert re.findall(r"(?m)^(R\d).*↓", model.emit("text", holdout=rows)) == flagged
    assert flagged == ["R1"]


def segments(column, no, yes, **groups):
    """Each group has so many rows, and so many of them are `yes`."""
    return [
        {"g": g, "years": 1, column: yes if j < hits else no}
        for g, (rows, hits) in groups.items()
        for j in range(rows)
    ]


def test_rows_without_drift_change_no_byte_of_the_code():
    old = rulegen.learn(customers_file(rows=2000, noise=0.2), positive="left")
    new = old.refresh(customers_file("next.csv", rows=2000, seed=1, noise=0.2))
    assert new.emit("python") == old.emit("python")
    assert "no more than chance" in new.changes


def test_an_edit_is_not_drift():
    old = rulegen.learn(customers_file(rows=2000, noise=0.2)).edit(add="calls < 1 -> left")
    new = old.refresh(customers_file("next.csv", rows=2000, seed=1, noise=0.2))
    assert (new.fingerprint, sum(rule.rows for rule in new.rules)) == (old.fingerprint, 2000)
    assert "no more than chance" in new.changes


def test_a_recount_does_not_hide_drift():
    rows = grid(this_quarter)
    rulegen.learn(grid(last_quarter)).recount(rows).save("rules.json")
    assert rulegen.load("rules.json").refresh(rows).predict(rows) == [row["y"] for row in rows]


def test_several_times_the_rows_count_as_drift():
    def rows(size, pick):
        cells = [(pick.choice("pq"), pick.randrange(100)) for _ in range(size)]
        return [{"a": a, "x": x, "y": "A" if a == "p" or x >= 94 else "B"} for a, x in cells]

    old = rulegen.learn([row for row in rows(20, random.Random(0)) if row["x"] < 94])
    assert len(old.rules) == 2
    assert old.refresh(rows(2000, random.Random(1))).predict([{"a": "q", "x": 99}]) == ["A"]


def test_few_events_change_no_answer():
    claims = rulegen.learn(segments("n", 0, 1, a=(5000, 100), b=(5000, 1000)), exposure="years")
    quiet = segments("n", 0, 1, a=(30, 0), b=(30, 25))
    assert [rule.then for rule in claims.refresh(quiet).rules] == [0.02, 0.83]
    first = next(csv.DictReader(claims.recount(quiet).emit("csv").splitlines()))
    assert (
        first["rule"] == "R1" and float(first["from"]) == 0 < float(first["to"]) < 1
    )  # the interval of no event
    costs = rulegen.learn(segments("y", "ok", "bad", a=(20000, 300), b=(2000, 600)), cost="bad=50")
    new = costs.refresh(segments("y", "ok", "bad", a=(500, 12), b=(500, 400)))
    assert [rule.then for rule in new.rules] == ["ok", "bad"]


def test_rows_without_a_case_are_refused_and_the_file_stays():
    model = rulegen.learn(segments("y", "ok", "bad", a=(900, 9), b=(900, 90)), positive="bad")
    assert model.predict([{"g": None}]) == ["ok"]
    model.save("rules.json")
    save("quiet.csv", [["g", "years", "y"], *[["a", 1, "ok"], ["b", 1, "ok"]] * 50])
    assert "so that rates can be compared" in refused(
        "refresh", "rules.json", "quiet.csv", "-o", "rules.json"
    )
    assert rulegen.load("rules.json").emit("json") == model.emit("json")


def test_a_new_class_can_be_learned():
    rows = grid(lambda a, b, x: "D" if a == "p" and x < 10 else last_quarter(a, b, x))
    rulegen.learn(grid(last_quarter)).refresh(rows).save("rules.json")
    assert rulegen.load("rules.json").predict(rows) == [row["y"] for row in rows]


@on("duckdb", "postgres")
def test_a_database_gives_it_with_an_exposure_a_count_and_an_added_rule(engine):
    def claims(seed, risky):
        pick = random.Random(seed)
        return [
            row
            | {
                "years": pick.choice([0.5, 1.0, 2.0]),
                "times": float(pick.randint(1, 4)),
                "y": float(pick.random() < (0.7 if risky(**row) else 0.1)),
            }
            for row in grid(last_quarter, 8)
        ]

    old = rulegen.learn(claims(0, lambda a, **_: a == "p"), "y", exposure="years", count="times")
    old, rows = old.edit(add="x < 3 -> 0.5"), claims(1, lambda x, b, **_: x > 9 and b == "u")
    kinds = dict.fromkeys(["x", "y", "years", "times"], "numeric")
    engine.load(
        {"a": "nominal", "b": "nominal"} | kinds,
        [*rows, stray := rows[-1] | {"a": "new", "times": 3.0}],
    )
    inside, outside = old.refresh(engine.url, table="t"), old.refresh([*rows, stray])
    assert inside.emit("json") == outside.emit("json")
    assert inside.fingerprint != old.fingerprint
    causes = old.evaluate(engine.url, table="t").figures["fallbacks"]["causes"]
    assert causes == [{"column": "a", "value": "new", "rows": 3}]


def applicants(seed, shock=0.0, rows=3000):
    """With a shock, the 15% who live in an `other` home turn bad."""
    pick, table = random.Random(seed), []
    for _ in range(rows):
        score, debt = pick.randrange(500, 800), pick.randrange(5, 60)
        [home] = pick.choices(["own", "rent", "other"], [50, 35, 15])
        odds = -2 - (score - 650) / 60 + (debt - 30) / 20 + shock * (home == "other")
        is_bad = pick.random() < 1 / (1 + math.exp(-odds))
        table.append({"score": score, "debt": debt, "home": home, "y": "bad" if is_bad else "ok"})
    return table


@pytest.mark.parametrize(
    "limit", [{"budget": "35%"}, {"bands": "decline 25%, refer 10%, approve"}], ids=str
)
@pytest.mark.sweep
def test_a_segment_that_turns_bad_is_caught_as_well_as_by_learning_again(limit):
    def learn(rows):
        return rulegen.learn(rows, positive="bad", no_estimate=True, **limit)

    def rate_among_the_rest(model):
        rest = [row for row, then in zip(test, model.predict(test)) if then in ("ok", "approve")]
        return sum(row["y"] == "bad" for row in rest) / len(rest)

    old, now, test = learn(applicants(0)), applicants(1, 3), applicants(2, 3, 10_000)
    refreshed = rate_among_the_rest(old.refresh(now))
    assert refreshed < rate_among_the_rest(old) - 0.025
    assert refreshed < rate_among_the_rest(learn(now)) + 0.01
    assert [rule.id for rule in old.refresh(applicants(3)).rules] == [rule.id for rule in old.rules]
