"""Alerts, from the options to the deployed answer."""

import json
import random
from functools import cache

import pandas as pd
import pytest
from helpers import cli, on, refused, save
from tables import PAYMENT_KINDS, as_file, customers, payments

import rulegen

ROWS, NEW = payments(), payments(12_000, 1)


@cache
def learned(**given):
    return rulegen.learn(ROWS, positive="yes", **given)


def flagged(model, rows):
    return [row for row, then in zip(rows, model.predict(rows)) if then == "yes"]


def caught(rows, value=None):
    return sum(row[value] if value else 1 for row in rows if row["fraud"] == "yes")


@pytest.mark.parametrize("budget", ["1%", 160, 0.04])
def test_the_budget_is_filled_and_never_passed(budget):
    model, room = learned(budget=budget), {"1%": 40}.get(budget, 160)
    assert 0.85 * room <= len(flagged(model, ROWS)) <= room
    assert [rule.then for rule in model.rules] == ["yes"] * len(model.rules)
    assert all(rule.rows >= 10 and rule.when.count(" and ") < 4 for rule in model.rules)
    later = flagged(model, NEW)
    assert caught(later) / len(later) > 0.45
    assert model._rule_set.outlook.precision == pytest.approx(caught(later) / len(later), abs=0.17)


def test_value_changes_what_is_caught():
    plain, by_value = learned(budget="2%"), learned(budget="2%", value="amount")
    assert caught(flagged(by_value, NEW), "amount") > 3 * caught(flagged(plain, NEW), "amount")
    assert "hour(paid)" in by_value.rules[0].when
    share = caught(flagged(by_value, ROWS), "amount") / caught(ROWS, "amount")
    assert f"{share:.1%} of the amount of all cases" in " ".join(str(by_value).split())
    assert by_value.evaluate(ROWS).figures["value_caught"] == pytest.approx(share)


def test_a_precision_holds_on_new_rows():
    strict, loose = (flagged(learned(precision=wanted), NEW) for wanted in ("60%", 0.3))
    assert caught(strict) / len(strict) > 0.57 and caught(loose) / len(loose) > 0.28
    assert caught(loose) > caught(strict) > 0.6 * caught(NEW)


def test_the_listing_can_be_recounted():
    model = learned(budget="6%", time="paid")
    rule_set, count = model._rule_set, len(flagged(model, ROWS))
    assert f"Alerts: {count} of 4,000 rows" in str(
        model
    ) and f"about {count / 90:.2g} a day" in str(model)
    for rule in rule_set.rules:
        values = (
            {t: rule_set.value(rule_set.column[t.column], row) for t in rule.when} for row in ROWS
        )
        alone = [
            row for row, cells in zip(ROWS, values) if all(t.passes(v) for t, v in cells.items())
        ]
        figures = rule_set.figures(rule)
        assert (figures["matches"], figures["matches_cases"]) == (
            len(alone),
            caught(alone) / caught(ROWS),
        )
    model.save("rules.json")
    assert str(rulegen.load("rules.json")) == str(model)
    assert rulegen.load("rules.json").emit("html").count("other budgets would catch") == 1


def test_what_the_owner_states_holds():
    model = learned(
        budget="5%",
        decreasing="amount",
        split_first="channel",
        max_rules=2,
        max_depth=3,
        min_leaf=30,
    )
    assert len(model.rules) <= 2
    for rule in model._rule_set.rules:
        assert rule.when[0].column == "channel" and len(rule.when) <= 3
        assert model._rule_set.rows(rule) >= 30
        assert not any(test.column == "amount" and test.above for test in rule.when)


def test_counts_weights_and_row_order():
    pick = random.Random(0)
    rows = [row | {"n": pick.choice([1, 3])} for row in ROWS[:1500]]
    repeated = [row for row in rows for _ in range(row["n"])]
    pick.shuffle(repeated)
    given = {"target": "fraud", "positive": "yes", "budget": "3%"}
    assert (
        rulegen.learn(rows, count="n", **given).rules
        == rulegen.learn(repeated, ignore="n", **given).rules
    )
    weighted = flagged(rulegen.learn(rows, weight="n", **given), rows)
    assert 0.025 < sum(row["n"] for row in weighted) / len(repeated) <= 0.03


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget 0.1%", "Give at least 0.25%"),
        ("--precision 99%", "on new rows. The best is"),
        ("--budget 2% --rows 2:60", "Alerts need 10 rows that are 'yes'"),
        (
            "--budget 2% --value last_hour --missing last_hour=0",
            "the value in 'last_hour' is blank",
        ),
        ("--budget 2% --value shop", "is not a number"),
        ("--budget 2% --only channel", "No rule fits in --budget 2%. The narrowest"),
        ("--budget 2% --cutoff 0.5", "does not go with --cutoff"),
        ("--budget 150%", "--budget needs"),
    ],
)
def test_what_cannot_be_had_is_said(flags, message):
    assert message in refused(
        "compile", as_file("t.csv", ROWS), "--positive", "yes", *flags.split()
    )


@on("duckdb", "postgres")
def test_a_database_is_searched_on_a_sample_and_counted_whole(engine, monkeypatch, caplog):
    engine.load(PAYMENT_KINDS, ROWS)
    given = {"table": "t", "ignore": "n", "positive": "yes", "budget": "2%", "value": "amount"}
    inside, model = rulegen.learn(engine.url, **given), learned(budget="2%", value="amount")
    assert inside.rules == model.rules
    assert inside.evaluate(engine.url, table="t").figures == model.evaluate(ROWS).figures
    monkeypatch.setattr("rulegen.learner.alerts.sample.MOST_ROWS", 800)
    assert 55 < len(flagged(rulegen.learn(engine.url, **given), ROWS)) <= 80
    assert f"{caught(ROWS)} of them from the rarer class" in caplog.text


def test_a_refresh_moves_thresholds_first():
    old, busy = learned(budget="3%").edit(name={"R1": "Card testing"}), payments(seed=2, web=3)
    new = old.refresh(busy)
    assert 85 <= len(flagged(new, busy)) <= 120 < len(flagged(old, busy))
    assert (new.rules[0].id, new.rules[0].name) == ("R1", "Card testing")
    assert "are over the budget of 3%" in new.changes and "R1 was: " in new.changes
    assert old.refresh(ROWS).fingerprint == old.fingerprint


def test_a_refresh_follows_the_cases_and_keeps_a_precision():
    moved = payments(seed=2, theft="travel")
    new = learned(budget="2%", value="amount").refresh(moved)
    assert "shop = travel" in new.rules[0].when
    later = flagged(learned(precision=0.4).refresh(moved), moved)
    assert caught(later) / len(later) >= 0.4


def test_an_edit_says_when_it_breaks_the_budget():
    model = learned(budget="3%")
    broken = model.edit(ROWS, add="channel = web -> yes")
    assert "are over the budget of 3%" in broken.changes and "are over the budget" in str(broken)
    assert "is unknown" in model.edit(add="channel = web -> yes").changes
    with pytest.raises(rulegen.RulegenError, match="cannot fix that with the thresholds"):
        broken.refresh(ROWS)


def test_gates_and_reasons(sqlite):
    model = learned(budget="3%").edit(name={"R1": "=Card 'testing'"})
    model.save("rules.json")
    data = as_file("t.csv", ROWS)
    cli("evaluate", "rules.json", data, "--min-precision", "40%", "--max-flagged", "3%")
    failed = cli(
        "evaluate",
        "rules.json",
        data,
        "--min-precision",
        "0.9",
        "--max-flagged",
        "50",
        "--json",
        status=1,
    )
    assert len(json.loads(failed.out)["failures"]) == 2
    wanted = [rule.name or rule.when for rule in model.explain(ROWS)]
    save("out.csv", cli("predict", "rules.json", data, "--reasons").out)
    assert [reason.removeprefix("'") for reason in pd.read_csv("out.csv")["reason"]] == wanted
    sqlite.load(PAYMENT_KINDS, ROWS)
    select = model.emit("sql", dialect="sqlite", select="t", reasons=True)
    assert [
        reason for (reason,) in sqlite.run(f"SELECT reason FROM (\n{select}) ORDER BY n")
    ] == wanted
    assert model.verify(save("rules.sql", select)).passed


def test_the_estimator_and_cross_validation():
    frame = pd.DataFrame(ROWS)
    fitted = rulegen.RuleClassifier(positive="yes", budget="1%").fit(
        frame.iloc[:, :-1], frame.fraud
    )
    assert fitted.model_.rules == learned(budget="1%").rules
    flags = ["--positive", "yes", "--budget", "160", "--folds", "2", "--json"]
    assert 120 < json.loads(cli("evaluate", as_file("t.csv", ROWS), *flags).out)["alerts"] < 200


@pytest.mark.parametrize("way", [{}, {"simplify": True}, {"positive": "left"}], ids=str)
def test_no_rule_of_a_large_noisy_table_rests_on_a_handful(way):
    table = customers(1500, noise=0.1)
    table += [["rare", "No", 1, "2024-01-01", "true", 99, "left"]] * 4
    model = rulegen.learn(save("t.csv", table), no_estimate=True, **way)
    assert min(rule.rows for rule in model.rules) >= 5
