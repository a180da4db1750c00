"""Bands, from the option to the deployed answer."""

import json
import math
import random
from collections import Counter
from datetime import date, timedelta
from functools import cache

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import cli, module, refused, save, table_of

import rulegen
from rulegen.check.estimate import estimate
from rulegen.learner.alerts import sample
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.options import LearnOptions

BY_SHARE, BY_RATE = "decline 25%, refer 10%, approve", "decline > 40%, refer > 15%, approve"
SHARES = {"decline": 0.25, "refer": 0.1, "approve": 0.65}


def applicants(count=1500, seed=0):
    pick, rows = random.Random(seed), []
    for _ in range(count):
        score, debt = pick.randrange(500, 800), pick.randrange(5, 60)
        odds = -2 - (score - 650) / 60 + (debt - 30) / 20
        is_bad = pick.random() < 1 / (1 + math.exp(-odds))
        home = pick.choice(["own", "rent", "other"])
        rows.append({"score": score, "debt": debt, "home": home, "bad": int(is_bad)})
    return rows


ROWS = applicants()
BOOK = [row | {"bad": None} if row["score"] < 560 else row for row in ROWS]


def learn(rows, **given):
    return rulegen.learn(rows, "bad", **{"positive": 1, "bands": BY_SHARE} | given)


@cache
def learned(**given):
    return learn(ROWS, **given)


def shares(model, rows, weight=None):
    sizes = Counter()
    for row, band in zip(rows, model.predict(rows)):
        sizes[band] += row[weight] if weight else 1
    return {band: size / sizes.total() for band, size in sizes.items()}


def rate(model, rows, band):
    outcomes = [row["bad"] for row, then in zip(rows, model.predict(rows)) if then == band]
    return sum(outcomes) / len(outcomes)


def test_shares_hold_and_rates_fall_on_new_rows():
    model, new = learned(), applicants(6000, 1)
    assert shares(model, ROWS) == pytest.approx(SHARES, abs=0.02)
    assert rate(model, new, "decline") > rate(model, new, "refer") > 2 * rate(model, new, "approve")
    assert len(json.loads(model.emit("json"))["rules"]) <= 12


def test_shares_are_filled_beyond_chance():
    model = learned(bands="stop 60%, check 20%, sample 15%, pass")
    wanted = {"stop": 0.6, "check": 0.2, "sample": 0.15, "pass": 0.05}
    assert shares(model, ROWS) == pytest.approx(wanted, abs=0.02)


def test_shares_are_filled_where_no_column_tells_anything():
    pick = random.Random(1)
    rows = [row | {"bad": int(pick.random() < 0.2)} for row in ROWS]
    assert shares(learn(rows), rows) == pytest.approx(SHARES, abs=0.02)


def test_each_rule_exceeds_its_rate():
    model, least = learned(bands=BY_RATE), {"decline": 0.4, "refer": 0.15}
    outcomes = {}
    for row, rule in zip(ROWS, model.explain(ROWS)):
        outcomes.setdefault((rule.id, rule.then), []).append(row["bad"])
    assert {then for _, then in outcomes} == set(SHARES)
    for (_, then), bad in outcomes.items():
        assert sum(bad) / len(bad) > least.get(then, 0)


def test_a_rate_that_no_rule_reaches_leaves_its_band_empty():
    table = save("t.csv", [list(ROWS[0]), *(row.values() for row in ROWS)])
    done = cli("compile", table, "--positive", 1, "--bands", "never > 99%, rest", "--no-estimate")
    assert "'never' is empty" in done.err


@pytest.mark.parametrize("most_rows", [40_000, 600])
def test_shares_count_rows_without_an_outcome_and_their_weight(most_rows, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", most_rows)
    assert shares(learn(BOOK), BOOK) == pytest.approx(SHARES, abs=0.02)
    rows = [row | {"amount": 5 if row["score"] < 620 else 1} for row in BOOK]
    assert shares(learn(rows, weight="amount"), rows, "amount") == pytest.approx(SHARES, abs=0.02)


def test_a_budget_counts_rows_without_an_outcome():
    model = rulegen.learn(BOOK, "bad", positive=1, budget="30%")
    assert 0.27 <= shares(model, BOOK)[1] <= 0.3


def test_a_row_never_gets_a_better_band_against_a_direction():
    rows = [row | {"bad": 1} if 700 < row["score"] < 730 else row for row in ROWS]
    model = learn(rows, decreasing="score")
    for row in rows[:20]:
        bands = model.predict([row | {"score": score} for score in range(500, 800, 3)])
        assert bands == sorted(bands, key=list(SHARES).index)
    first = next(rule for rule in model.rules if rule.then == "decline" and "score" in rule.when)
    with pytest.raises(rulegen.RulegenError, match="does not hold"):
        model.edit(answer={first.id: "approve"})


def test_unknown_values_get_the_last_band_but_one():
    blank = [row | {"score": None} for row in ROWS[:50]]
    assert set(learned().predict(blank)) == {"refer"}
    assert set(learned(on_unknown="decline").predict(blank)) == {"decline"}


def test_limits_on_the_rules_hold():
    model = learned(max_rules=3, max_depth=2, min_leaf=60, split_first="debt")
    rules = [rule for rule in model.rules if rule.id.startswith("R")]
    assert len(rules) <= 3
    assert all(r.rows >= 60 and "debt" in r.when and r.when.count(" and ") < 2 for r in rules)
    assert shares(model, ROWS) == pytest.approx(SHARES, abs=0.02)


def test_the_list_stays_short_with_many_useful_columns():
    pick = random.Random(0)
    rows = [{f"x{j}": pick.randrange(10) for j in range(14)} for _ in range(2000)]
    rows = [row | {"bad": int(sum(row.values()) + pick.gauss(0, 3) > 70)} for row in rows]
    model = learn(rows)
    assert len(json.loads(model.emit("json"))["rules"]) <= 12
    assert shares(model, rows) == pytest.approx(SHARES, abs=0.02)


def test_derived_values_are_used():
    pick = random.Random(0)
    rows = [{"owed": pick.randrange(1, 900), "pay": pick.randrange(100, 900)} for _ in range(800)]
    rows = [row | {"bad": int(row["owed"] / row["pay"] > 1.4)} for row in rows]
    model = learn(rows, derive="burden = owed / pay")
    assert any("burden" in rule.when for rule in model.rules if rule.then == "decline")
    assert rate(model, rows, "approve") == 0


def test_the_names_are_the_answers_in_files_code_and_sql():
    model, table = learned(), pa.Table.from_pylist(ROWS)
    model.save("bands.json")
    assert rulegen.load("bands.json").emit("json") == model.emit("json")
    assert list(map(module(model.emit("python")).predict, ROWS)) == model.predict(ROWS)
    with duckdb.connect() as db:
        db.register("loans", table)
        answers = db.sql(model.emit("sql", dialect="duckdb", select="loans")).df()["prediction"]
    assert list(answers) == model.predict(ROWS)


def test_a_database_gives_the_same_bands():
    table = pa.Table.from_pylist(BOOK)
    pyarrow.parquet.write_table(table, "t.parquet")
    assert learn("duckdb://", table="t.parquet").rules == learn(table).rules


def test_the_rate_to_expect_in_the_last_band_is_near_the_true_one():
    given = {"positive": 1, "bands": BY_SHARE}
    dataset = MemoryDataset(table_of(BOOK, **given))
    model = learn(BOOK)
    expected = estimate(model._rule_set, dataset, LearnOptions.of(given))
    new = [row for row in applicants(8000, 1) if row["score"] >= 560]
    assert expected.measure == "last_band_rate" and expected.beats_baseline
    assert expected.low < rate(model, new, "approve") < expected.high


def test_shares_that_no_rules_give_are_refused_with_those_that_some_do():
    rows = [{"kind": "ab"[j % 2], "bad": int(j % 6 == 0)} for j in range(200)]
    with pytest.raises(rulegen.RulegenError, match=r"within 2 points.*closest give decline"):
        learn(rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--bands", "a 70%, b 40%, c"], "add up to 110%"),
        (["--bands", "a 70%, b 20%"], "last band takes the rest"),
        (["--bands", "a > 10%, b > 20%, c"], "out of order"),
        (["--bands", "a 10%, A 20%, c"], "names 'a' twice"),
        (["--bands", "a 10%, b > 20%, c"], "not both"),
        (["--bands", "a 10, b"], "needs a share or a rate"),
        (["--bands", "a > 40, b"], "between 0% and 100%"),
        (["--bands", "a 0%, b"], "above 0%"),
        (["--bands", "a < 5%, b"], "cannot read"),
        (["--bands", "a 10%"], "two bands or more"),
        (["--bands", BY_SHARE, "--budget", "5%"], "--bands does not go with --budget"),
        (["--bands", BY_SHARE, "--max-rules", 1], "3 bands need 2 rules"),
        (["--cutoff", 0.4, "--cutoff=0.15"], "--bands"),
        (["--budget", "10/day"], "--time"),
        (["--budget", "10/year"], "day, week or month"),
    ],
)
def test_bad_requests_are_refused(words, message):
    table = save("t.csv", [list(ROWS[0]), *(row.values() for row in ROWS[:200])])
    assert message in refused("compile", table, "--positive", 1, *words)


def test_the_classifier_refuses_bands():
    with pytest.raises(rulegen.RulegenError, match="bands does not go with RuleClassifier"):
        rulegen.RuleClassifier(positive=1, bands=BY_SHARE).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(("budget", "most"), [("2/day", 140), ("14/week", 140), ("61/month", 140)])
def test_a_budget_for_each_period_covers_the_days_of_the_table(budget, most):
    rows = [{"day": date(2024, 1, 1) + timedelta(j % 70)} | row for j, row in enumerate(BOOK)]
    model = rulegen.learn(rows, "bad", positive=1, budget=budget, time="day")
    assert 0.85 * most <= model.predict(rows).count(1) <= most
    model.save("alerts.json")
    saved = rulegen.load("alerts.json")._rule_set
    assert not saved.breaches()
    assert [breach.allowed for breach in saved.breaches(saved.answered, days=35)] == [budget]
