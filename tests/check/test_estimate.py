"""The expected score holds on new rows, is saved, and goes when the rules change."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import cli

import rulegen
from rulegen.check import estimate


def noisy(rows, seed=0):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(draw.integers(0, 100, (rows, 3)), columns=list("abc"))
    is_case = draw.random(rows) < np.where(frame.a > 50, 0.8, 0.2)
    return frame.assign(y=np.where(is_case, "yes", "no"))


def expected(model):
    return json.loads(model.emit("json")).get("expected")


def accuracy(model, frame):
    return (np.array(model.predict(frame)) == frame.y).mean()


@pytest.mark.parametrize(
    ("rows", "options", "method"),
    [
        (600, {}, "cross-validation"),
        (12_000, {}, "cross-validation"),
        (600, {"time": "c"}, "cross-validation"),
        (600, {"group": "c"}, "cross-validation"),
        (600, {"holdout": "25%"}, "holdout"),
        (estimate.LARGE, {}, "training"),
    ],
)
def test_the_range_holds_the_score_on_new_rows(rows, options, method):
    model = rulegen.learn(noisy(rows), **options)
    stated = expected(model)
    assert (stated["measure"], stated["method"]) == ("accuracy", method)
    assert stated["low"] < accuracy(model, noisy(50_000, 1)) < stated["high"] < stated["low"] + 0.15
    for to in ("text", "markdown", "python", "sql", "html"):
        assert f"xpect {100 * stated['value']:.1f}" in model.emit(to)


@pytest.mark.parametrize(
    ("options", "measure"),
    [
        ({"positive": "yes"}, "precision"),
        ({"positive": "yes", "budget": "20%"}, "precision"),
        ({"cost": "yes=2"}, "cost"),
        ({"target": "a", "outcome": "quantity"}, "r2"),
        ({"target": "a", "exposure": "years"}, "deviance"),
    ],
)
def test_each_outcome_has_its_measure_whatever_the_order_of_the_rows(options, measure):
    frame, options = noisy(400).assign(years=[1.0, 1.5] * 200), {"target": "y"} | options
    stated = expected(rulegen.learn(frame, **options))
    assert stated["measure"] == measure
    assert stated["low"] < stated["value"] < stated["high"]
    assert expected(rulegen.learn(frame[::-1], **options)) == stated


def test_it_is_saved_until_the_rules_change():
    model = rulegen.learn(noisy(300))
    model.save("rules.json")
    assert expected(rulegen.load("rules.json")) == expected(model) is not None
    assert expected(model.edit(name="R1=low")) == expected(model)
    assert expected(model.edit(add="b > 90 -> no")) is None
    assert expected(rulegen.learn(noisy(300), no_estimate=True)) is None


def test_a_holdout_file_gives_the_estimate():
    noisy(300).to_csv("seen.csv", index=False)
    noisy(200, 1).to_csv("new.csv", index=False)
    cli("compile", "seen.csv", "--holdout", "new.csv", "-o", "rules.json")
    model = rulegen.load("rules.json")
    assert expected(model)["value"] == pytest.approx(accuracy(model, noisy(200, 1)))


def test_a_rare_class_comes_first_and_a_poor_result_is_named():
    frame = noisy(400).assign(y=["yes", *["no"] * 19] * 20)
    frame.to_csv("rare.csv", index=False)
    done = cli("compile", "rare.csv", "-o", "rules.json")
    assert "expect the rules to find 0.0% of the rows of class yes" in done.err
    assert "do not clearly beat the baseline" in done.err
    assert "--positive yes" in done.err


def test_a_holdout_table_replaces_cross_validation_and_is_warned_of(monkeypatch):
    monkeypatch.delattr(estimate, "_cross_validated")
    unrelated = noisy(200, 1).assign(y=["yes", "no"] * 100)
    assert expected(rulegen.learn(noisy(300), holdout=unrelated))["method"] == "holdout"
    noisy(300).to_csv("seen.csv", index=False)
    unrelated.to_csv("new.csv", index=False)
    assert "do not clearly beat" in cli("compile", "seen.csv", "--holdout", "new.csv").err


def test_a_rare_class_is_named_beside_two_common_ones():
    frame = noisy(600)
    frame["y"] = np.where(frame.index % 25, np.where(frame.a < 50, "a", "b"), "fraud")
    frame.to_csv("rare.csv", index=False)
    assert "none of the rare class fraud" in cli("compile", "rare.csv").err


def test_rules_that_flag_nothing_say_so():
    noisy(400).assign(y=["yes", *["no"] * 19] * 20).to_csv("rare.csv", index=False)
    assert "flag no rows" in cli("compile", "rare.csv", "--positive", "yes").err


def test_rules_with_one_answer_are_expected_to_score_the_baseline():
    """Where x is 1 the classes nearly tie, so some folds would answer b there."""
    rows = [{"x": 0, "y": "a"}] * 200 + [{"x": 1, "y": "a"}] * 101 + [{"x": 1, "y": "b"}] * 99
    rule_set = rulegen.learn(rows)._rule_set
    assert {rule.then for rule in rule_set.rules} == {"a"}
    assert rule_set.expected.value == rule_set.expected.baseline == 301 / 400
    assert rule_set.expected.rare == ("b", 0)
