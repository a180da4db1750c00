"""Counts, weights and costs."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import cli, compiled, module, refused, save
from sklearn.metrics import recall_score, roc_auc_score
from tables import customers_file

import rulegen

WAYS = [
    {},
    {"simplify": True},
    {"positive": "left"},
    {"positive": "left", "simplify": True},
    *({"algorithm": name} for name in ("id3", "c45", "cart")),
]
AMOUNTS = [{"target": "charges"}, {"target": "charges", "algorithm": "cart", "simplify": True}]


def frame(rows=400, seed=0, noise=0.08):
    return pd.read_csv(customers_file(rows=rows, seed=seed, noise=noise), parse_dates=["signup"])


def with_column(table, values):
    return table.assign(w=values)[["w", *table.columns]]


def rules_of(model):
    return [(rule.when, rule.then, rule.rows, rule.counts) for rule in model.rules]


@pytest.mark.parametrize("way", WAYS + AMOUNTS, ids=str)
@pytest.mark.sweep
def test_a_count_is_the_row_repeated(way):
    table, times = frame(), np.random.default_rng(0).integers(0, 4, 400)
    counted = rulegen.learn(with_column(table, times), count="w", **way)
    repeated = rulegen.learn(table.loc[table.index.repeat(times)], **way)
    assert counted.rules == repeated.rules


@pytest.mark.parametrize("way", WAYS + AMOUNTS, ids=str)
@pytest.mark.sweep
def test_weights_have_no_scale_and_equal_ones_change_nothing(way):
    table, weights = frame(), np.random.default_rng(0).choice([0.3, 1, 4], 400)

    def learned(values):
        return rules_of(rulegen.learn(with_column(table, values), weight="w", **way))

    assert learned(0.7) == rules_of(rulegen.learn(table, **way)) != learned(weights)
    assert learned(weights) == learned(weights * 1000) == learned(weights / 1000)


def test_weighted_figures_can_be_recounted():
    table = with_column(frame(), np.random.default_rng(0).exponential(size=400))
    model, left = rulegen.learn(table, weight="w"), table.churn == "left"
    ids = np.array([rule.id for rule in model.explain(table)])
    for rule in model.rules:
        matched = table[ids == rule.id]
        assert (rule.rows, rule.correct) == (len(matched), (matched.churn == rule.then).sum())
        assert rule.accuracy == pytest.approx(
            np.average(matched.churn == rule.then, weights=matched.w)
        )
        assert rule.coverage == pytest.approx(matched.w.sum() / table.w.sum())
    shares = [each["left"] for each in model.predict_proba(table)]
    assert np.average(shares, weights=table.w) == pytest.approx(np.average(left, weights=table.w))
    python = module(model.emit("python"))
    assert [python.predict_proba(row)["left"] for row in table.to_dict("records")] == shares
    figures = model.evaluate(table).figures
    assert figures["auc"] == pytest.approx(roc_auc_score(left, shares, sample_weight=table.w))
    recall = recall_score(
        table.churn, model.predict(table), pos_label="left", sample_weight=table.w
    )
    assert figures["per_class"][0]["recall"] == pytest.approx(recall)
    assert not figures["drift"]


def test_one_heavy_row_is_not_many_rows():
    rows = [{"g": "a", "w": 1, "y": "A"}] * 50 + [{"g": "b", "w": 1000, "y": "B"}]
    [_, heavy] = rulegen.learn(rows, weight="w", algorithm="id3").rules
    assert (heavy.rows, heavy.accuracy_low) == (1, pytest.approx(0.2065, abs=1e-4))


@pytest.mark.parametrize("role", ["count", "weight"])
def test_new_data_is_weighed_by_the_same_column_or_said_not_to_be(role, caplog):
    table = with_column(frame(), np.arange(400) % 3 + 1)
    model, other = (rulegen.learn(table, max_rules=n, **{role: "w"}) for n in (9, 2))
    assert model.recount(table).rules == model.rules
    changed = np.array(model.predict(table)) != other.predict(table)
    wanted = table.w[changed].sum() if role == "count" else changed.sum()
    assert model.diff(other, table).changed_rows == wanted
    assert "has no column" not in caplog.text
    assert sum(rule.rows for rule in model.recount(table.drop(columns="w")).rules) == 400
    assert f"no column 'w', so each row has a {role} of 1" in caplog.text


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.sweep
def test_each_rule_answers_the_cheapest_label(way):
    table = frame(1000, noise=0.2)  # enough for the cost to turn answers
    plain, costly = (rulegen.learn(table, cost=cost, **way) for cost in ((), {"left": 6}))
    for rule in costly.records():
        left, stayed = rule["counts"]
        assert rule["then"] == ("left" if 6 * left > stayed else "stayed") or 6 * left == stayed

    def cost(model):
        wrong = Counter(table.churn[table.churn != model.predict(table)])
        return (6 * wrong["left"] + wrong["stayed"]) / 1000

    assert costly.evaluate(table).figures["cost"] == pytest.approx(cost(costly))
    assert cost(costly) < cost(plain) or cost(costly) == 0


def test_arff_row_weights():
    head = "@relation r\n@attribute x {a,b}\n@attribute y {A,B}\n@data\n"
    saved = compiled(save("t.arff", head + "a,A,{3}\n{0 b, 1 B} {2}\nb,A\n"), "--algorithm", "id3")
    assert [rule["counts"] for rule in saved["rules"]] == [[3, 0], [1, 2]]
    assert "on 6 rows" in cli("evaluate", save("r.json", saved), "t.arff").out
    saved = compiled(save("t.arff", head + "a,A,{0.5}\nb,B\n"), "--algorithm", "id3")
    assert [rule["weights"] for rule in saved["rules"]] == [[0.5, 0], [0, 1]]


@pytest.mark.parametrize("source", ["t.csv", "duckdb:// --table t.csv"])
@pytest.mark.parametrize(
    ("cell", "flags", "message"),
    [
        ("-1", "--weight w", "the weight in 'w' is negative"),
        ("", "--weight w", "the weight in 'w' is blank"),
        ("inf", "--exposure w", "the exposure in 'w' is infinite"),
        ("1.5", "--count w", "the count in 'w' is no whole number"),
        ("1e13", "--count w", "over the limit"),
        ("1", "--weight zero", "every weight in 'zero' is zero"),
        ("1", "--weight y --target y", "'y' is the target"),
        ("1", "--weight w --count w", "used twice"),
        ("1", "--weight w --exposure zero", "does not go with --exposure"),
        ("1", "--cost 7=2", "--cost: there is no class '7'"),
        ("1", "--cost 1=0", "above 0"),
        ("1", "--cost 1=2 --outcome quantity", "--cost is for classes"),
        ("1", "--cost 1=2 --positive 1 --cutoff 0.5", "does not go with --cost"),
        ("lots", "--target w --outcome quantity", "'lots' is not a number"),
    ],
)
def test_bad_input(source, cell, flags, message):
    save("t.csv", f"x,w,zero,y\na,1,0,1\nb,{cell},0,2\n")
    error = refused("compile", *source.split(), *flags.split())
    assert message in error
    assert "line 3" in error or source != "t.csv" or " is " not in message or cell == "1"


def test_rows_of_no_weight_are_left_out_and_the_weight_is_no_input():
    done = cli(
        "compile", save("t.csv", "x,y,w\na,A,1\nb,C,0\nb,B,2\n"), "--weight", "w", "--to", "json"
    )
    assert "line 3: left out 1 row whose weight in 'w' is 0" in done.err
    saved = json.loads(done.out)
    assert (saved["classes"], [c["name"] for c in saved["columns"]]) == (["A", "B"], ["x"])
