"""Rows with no outcome count in every volume and in no rate. The figures are counted by hand."""

import json
import random
from collections import Counter

import duckdb
import pandas as pd
import pytest
from helpers import module, save

import rulegen

POLICY = (
    "CASE WHEN score < 30 THEN 'decline' WHEN home = 'boat' THEN 'decline'"
    " WHEN score < 10 THEN 'refer' WHEN debt > 6 THEN 'refer' ELSE 'approve' END"
)
KINDS = {
    "tree": {},
    "list": {"simplify": True},
    "rate": {"positive": "bad"},
    "alerts": {"positive": "bad", "budget": "40%"},
    "referring": {"simplify": True, "on_unknown": "bad"},
    "quantity": {"outcome": "quantity"},
    "exposure": {"exposure": "w"},
}
SIZES = [{}, {"count": "n"}, {"weight": "w"}, {"count": "n", "weight": "w"}]


def loans(seed, kind="rate", risky="rent", size=300):
    """Low scores and boats never have an outcome, and a tenth of the other rows have none."""
    draw, rows = random.Random(seed), []
    for _ in range(size):
        score, debt = draw.randrange(100), draw.randrange(10)
        home = draw.choice(["own", "own", "rent", "rent", "boat"])
        is_bad = draw.random() < 0.05 + 0.5 * (debt > 6) + 0.4 * (home == risky)
        y = 5.0 * is_bad + draw.randrange(3) if kind in ("quantity", "exposure") else None
        y = ("bad" if is_bad else "good") if y is None else y
        is_unknown = score < 30 or home == "boat" or draw.random() < 0.1
        sizes = {"n": draw.randint(1, 3), "w": draw.choice([0.5, 1.0, 4.0])}
        inputs = {"score": score, "debt": debt, "home": home}
        rows.append(inputs | sizes | {"y": None if is_unknown else y})
    return rows


def later_loans(seed, kind):
    """They are more, as a refresh that changes nothing keeps the figures of the larger table."""
    return loans(seed + 100, kind, risky="own", size=400)


def options_for(kind, sizes):
    unused = [name for name in ("n", "w") if name not in {**KINDS[kind], **sizes}.values()]
    return {"target": "y", "ignore": unused, "no_estimate": True, **KINDS[kind], **sizes}


def passes(row, when):
    for test in when:
        cell = row[test["column"]]
        if "in" in test and cell not in test["in"]:
            return False
        if cell in test.get("not_in", []):
            return False
        if "above" in test and cell <= test["above"]:
            return False
        if "up_to" in test and cell > test["up_to"]:
            return False
        if test.keys() == {"column", "missing"} and test["missing"]:
            return False
    return True


def first_match(row, rules):
    return next(rule for rule in rules if passes(row, rule["when"]))


def document(model):
    return json.loads(model.emit("json"))


class Recount:
    """Holds a rule file against the rows that it was counted on."""

    def __init__(self, rows, sizes):
        self.rows, self.sizes = rows, sizes

    def count(self, rows):
        return sum(row["n"] if "count" in self.sizes else 1 for row in rows)

    def weight(self, rows):
        return sum(self.count([row]) * (row["w"] if "weight" in self.sizes else 1) for row in rows)

    def check_counts(self, saved, rows, classes):
        unknown = [row for row in rows if row["y"] is None]
        assert saved.get("unlabelled", 0) == self.count(unknown)
        if "weight" in self.sizes:
            assert saved.get("unlabelled_weight", 0) == self.weight(unknown)
        if classes:
            by_class = [[row for row in rows if row["y"] == label] for label in classes]
            assert saved["counts"] == list(map(self.count, by_class))
        else:
            assert saved["rows"] == self.count(rows) - self.count(unknown)

    def check_rule(self, rule, rows, saved):
        self.check_counts(rule, rows, saved["classes"])
        assert rule["coverage"] == pytest.approx(
            self.weight(rows) / self.weight(self.rows), abs=1e-4
        )
        known = [row for row in rows if row["y"] is not None]
        if not known:
            assert not rule.keys() & {"rate", "accuracy"}
        elif "positive" in saved["options"]:
            cases = [row for row in known if row["y"] == "bad"]
            assert rule["rate"] == pytest.approx(self.weight(cases) / self.weight(known), abs=1e-4)
        elif not saved["classes"] and "exposure" not in saved["options"]:
            amount = sum(self.weight([row]) * row["y"] for row in known)
            assert rule["mean"] == pytest.approx(amount / self.weight(known))

    def check(self, model):
        saved = document(model)
        rules, classes = saved["rules"] + saved["fallbacks"], saved["classes"]
        for rule in saved["rules"] if saved["tree"] else rules:
            answered = [row for row in self.rows if first_match(row, rules) is rule]
            self.check_rule(rule, answered, saved)
            if "matches" in rule:
                others = [other for other in rules if other is not rule]
                matching = [row for row in self.rows if passes(row, rule["when"])]
                changed = [r for r in answered if first_match(r, others)["then"] != rule["then"]]
                self.check_counts(rule["matches"], matching, classes)
                self.check_counts(rule["changed_if_dropped"], changed, classes)
        needed = [rule for rule in rules if not rule.get("spare")]
        for row in self.rows:
            assert first_match(row, needed)["then"] == first_match(row, rules)["then"]
        for record, rule in zip(model.rules, rules):
            assert record.unlabelled == rule.get("unlabelled", 0)
        model.save("saved.json")
        assert document(rulegen.load("saved.json")) == saved

    def check_flows(self, old, new):
        before, after = (d["rules"] + d["fallbacks"] for d in (document(old), document(new)))
        pairs = [(first_match(r, before)["id"], first_match(r, after)["id"]) for r in self.rows]
        flows = document(new)["changes"]["flows"]
        assert {(flow["from"], flow["to"]) for flow in flows} == set(pairs)
        for flow in flows:
            rows = [r for r, pair in zip(self.rows, pairs) if pair == (flow["from"], flow["to"])]
            self.check_counts(flow, rows, document(new)["classes"])


def stored(rows, name):
    with duckdb.connect(f"{name}.duckdb") as connection:
        connection.register("frame", pd.DataFrame(rows))
        connection.execute("CREATE TABLE loans AS SELECT * FROM frame")
    return f"duckdb:///{name}.duckdb"


def cases():
    for seed, kind in enumerate(KINDS):
        for sizes in (SIZES[seed % 2], SIZES[2 + seed % 2]):
            if not (kind == "exposure" and "weight" in sizes):
                yield pytest.param(seed, kind, sizes, id="-".join([kind, *sizes]))


@pytest.mark.parametrize(("seed", "kind", "sizes"), list(cases()))
@pytest.mark.sweep
def test_every_step_counts_every_row(seed, kind, sizes):
    rows, later = loans(seed, kind), later_loans(seed, kind)
    model = rulegen.learn(rows, **options_for(kind, sizes))
    Recount(rows, sizes).check(model)
    recount = Recount(later, sizes)
    recount.check(model.recount(later))
    answer = 1 if kind in ("quantity", "exposure") else "bad"
    for changed in (model.edit(later, add=f"score <= 20 -> {answer}"), model.refresh(later)):
        recount.check(changed)
        recount.check_flows(model, changed)


@pytest.mark.parametrize(("seed", "kind", "sizes"), list(cases())[1::2])
@pytest.mark.sweep
def test_a_database_counts_every_row(seed, kind, sizes):
    rows, later = loans(seed, kind), later_loans(seed, kind)
    model = rulegen.learn(stored(rows, "first"), table="loans", **options_for(kind, sizes))
    Recount(rows, sizes).check(model)
    assert (
        document(model)["columns"]
        == document(rulegen.learn(rows, **options_for(kind, sizes)))["columns"]
    )
    url = stored(later, "later")
    refreshed = model.refresh(url, table="loans")
    Recount(later, sizes).check(refreshed)
    Recount(later, sizes).check_flows(model, refreshed)


@pytest.mark.parametrize("sizes", SIZES)
def test_a_policy_that_declines_rows_is_audited_on_them(sizes):
    rows, recount = loans(0), Recount(loans(0), sizes)
    save("policy.sql", POLICY)
    model = rulegen.load("policy.sql", data=rows, target="y", positive="bad", **sizes)
    recount.check(model)
    assert [rule["id"] for rule in document(model)["rules"] if rule.get("spare")] == ["R3"]

    dropped = model.edit(rows, drop="R1")
    recount.check(dropped)
    changed = recount.count(row for row in rows if row["score"] < 30 and row["home"] != "boat")
    expected = f"{changed} of {recount.count(rows)} rows"
    assert expected in dropped.changes
    assert expected in str(model.diff(dropped, rows))
    # Without the table, the rules below cannot keep their figures, as they get its rows.
    assert model.edit(drop="R1").rules[0].rows is None


@pytest.mark.parametrize("kind", ["tree", "rate", "quantity"])
def test_nothing_is_learned_from_them(kind):
    rows = loans(1, kind)
    known = [row for row in rows if row["y"] is not None]
    every, labelled = (rulegen.learn(table, **options_for(kind, {})) for table in (rows, known))
    assert [r[:4] for r in every.rules] == [r[:4] for r in labelled.rules]


def test_a_holdout_takes_its_share_of_them():
    rows = loans(2)
    model = rulegen.learn(rows, holdout="25%", **options_for("list", {}))
    unknown = Counter(row["y"] for row in rows)[None]
    assert sum(rule["unlabelled"] for rule in model.records()) == unknown - round(unknown / 4)


def test_they_need_no_weight():
    rows = [row | {"w": None} if row["y"] is None else row for row in loans(3)]
    weighted = [row for row in rows if row["w"]]
    weighted[0]["w"] += 2 * len(weighted) - sum(row["w"] for row in weighted)  # for a mean of 2
    filled = Recount([row | {"w": row["w"] or 2} for row in rows], {"weight": "w"})
    options = options_for("list", {"weight": "w"})
    filled.check(rulegen.learn(rows, **options))
    filled.check(rulegen.learn(stored(rows, "blank"), table="loans", **options))


@pytest.mark.parametrize("sizes", [{}, {"weight": "w"}])
def test_code_answers_for_a_rule_whose_outcome_is_unknown(sizes):
    rows = loans(4)
    save("policy.sql", "CASE WHEN score < 30 THEN 'bad' ELSE 'good' END")
    model = rulegen.load("policy.sql", data=rows, target="y", **sizes)
    expected = ["bad" if row["score"] < 30 else "good" for row in rows]
    assert list(map(module(model.emit("python")).predict, rows)) == expected

    query = model.emit("sql", dialect="duckdb", select="loans")
    with duckdb.connect() as connection:
        connection.register("loans", pd.DataFrame(rows))
        answers = connection.execute(query).df()
    assert answers["prediction"].tolist() == expected
    assert answers["confidence"].isna().tolist() == [then == "bad" for then in expected]
