"""Rules that predict a number."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from helpers import cli, compiled, refused, save
from scipy import stats
from sklearn import metrics

import rulegen
from rulegen.targets import TARGETS


def steps(rows=900, seed=0):
    draw = np.random.default_rng(seed)
    table = pd.DataFrame({"x": draw.integers(100, size=rows), "g": draw.choice(list("pqr"), rows)})
    table["y"] = np.where(table.x < 40, 100, np.where(table.g == "q", 300, 200)) + draw.normal(
        0, 20, rows
    )
    return table


@pytest.mark.parametrize("way", [{}, {"algorithm": "cart"}, {"simplify": True}], ids=str)
def test_the_steps_are_found_and_the_figures_can_be_recounted(way):
    table = steps()
    model = rulegen.learn(table, **way)
    ids = np.array([rule.id for rule in model.explain(table)])
    assert {round(rule["then"], -2) for rule in model.records()} == {100, 200, 300}
    assert len(model.records()) == 3 or "algorithm" in way
    for rule in model.records():
        values_in_rule = table.y[ids == rule["id"]]
        assert (rule["rows"], rule["mean"]) == (
            len(values_in_rule),
            pytest.approx(values_in_rule.mean(), rel=1e-14),
        )
        assert rule["sd"] == pytest.approx(values_in_rule.std(ddof=0))
        assert rule["then"] == round(values_in_rule.mean(), 0 if values_in_rule.sem() >= 1 else 1)
    assert len(rulegen.learn(table, max_rules=2, **way).records()) == 2


def test_the_interval_is_students():
    values = [3.1, 4.7, 9.2, 5.5, 6.1, 20.4]
    rule_set = rulegen.learn([{"x": 1, "y": y} for y in values], outcome="quantity")._rule_set
    wanted = stats.t.interval(0.95, 5, sum(values) / 6, stats.sem(values))
    assert rule_set.outcome.interval(rule_set.whole, rule_set.whole) == pytest.approx(
        wanted, abs=0.05
    )


@pytest.mark.parametrize(
    ("values", "flags", "kind", "noted"),
    [
        ([n / 2 for n in range(21)] * 9, [], "quantity", "--outcome classes"),
        (list(range(21)) * 4, [], "quantity", "--outcome classes"),
        (list(range(20)) * 5, [], None, "--outcome quantity"),
        (list(range(21)) * 5, [], "quantity", "--outcome classes"),
        ([f"${n},000.50" for n in range(1, 30)], [], "quantity", "--outcome classes"),
        (list(range(1001)) * 5, [], "quantity", "over 1,000 values"),
        ([n / 2 for n in range(21)], ["--algorithm", "c45"], None, ""),
        ([n / 2 for n in range(21)], ["--nominal", "y"], None, ""),
        ([0, 1], ["--outcome", "quantity"], "quantity", ""),
    ],
)
def test_classes_or_a_quantity(values, flags, kind, noted):
    done = cli(
        "compile", save("t.csv", [["x", "y"], *([1, y] for y in values)]), *flags, "--to", "json"
    )
    assert (json.loads(done.out).get("outcome"), noted in done.err) == (kind, True)


def test_a_large_offset_changes_nothing():
    table = steps().round()
    near, far = (rulegen.learn(table.assign(y=table.y + c), outcome="quantity") for c in (0, 1e15))
    assert [(r.when, r.sd) for r in far.rules] == [
        (r.when, pytest.approx(r.sd)) for r in near.rules
    ]
    assert [r.then - 1e15 for r in far.rules] == pytest.approx([r.mean for r in near.rules], abs=5)


@pytest.mark.parametrize("wild", [1e4, 1e12, -9.99e37])
@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_a_wild_value_makes_no_rule_and_spoils_no_other(wild, algorithm, caplog):
    table = steps()
    before = rulegen.learn(table, algorithm=algorithm).rules
    table.loc[table.y.idxmax() if wild > 0 else table.y.idxmin(), "y"] = wild
    after = rulegen.learn(table, algorithm=algorithm).rules
    assert [rule.when for rule in after] == [rule.when for rule in before]
    assert sum(a.mean == b.mean for a, b in zip(after, before)) == len(after) - 1
    assert sum(rule.mean * rule.rows for rule in after) == pytest.approx(table.y.sum())
    assert "far beyond the others" in caplog.text


def test_exact_prices_stay_exact():
    rows = [{"g": g, "y": y} for g, y in zip("abc", (1234.56, 199.9, 0))] * 7
    rules = rulegen.learn(rows, outcome="quantity").rules
    assert sorted((rule.then, rule.sd) for rule in rules) == [(0, 0), (199.9, 0), (1234.56, 0)]


def test_evaluate_gives_the_usual_scores_and_sees_a_change():
    model, new = rulegen.learn(steps()), steps(seed=1)
    figures, answers = model.evaluate(new).figures, model.predict(new)
    assert [figures[key] for key in ("r2", "rmse", "mae", "baseline_mae")] == pytest.approx(
        [
            metrics.r2_score(new.y, answers),
            metrics.root_mean_squared_error(new.y, answers),
            metrics.mean_absolute_error(new.y, answers),
            (new.y - new.y.mean()).abs().mean(),
        ]
    )
    assert not figures["drift"]
    assert str(model.evaluate(new.assign(y=new.y + 15 * (new.x < 40)))).count("! mean changed") == 1
    new.to_csv("new.csv", index=False)
    assert json.loads(cli("evaluate", "new.csv", "--json").out)["r2"] > 0.9
    assert "for classes" in refused("evaluate", "new.csv", "--min-accuracy", 0.5)


def claims(rows=20_000):
    draw = np.random.default_rng(0)
    young, online = draw.random(rows) < 0.3, draw.random(rows) < 0.5
    years = np.where(online, 0.2, 1) * draw.uniform(0.5, 1, rows)
    counts = draw.poisson(np.where(young, 0.5, 0.1) * years)
    return pd.DataFrame({"young": young, "online": online, "years": years, "claims": counts})


@pytest.mark.parametrize(("algorithm", "most"), [("auto", None), ("cart", 2)])
def test_a_short_exposure_does_not_pass_for_a_low_rate(algorithm, most):
    table = claims()
    model = rulegen.learn(table, exposure="years", algorithm=algorithm, max_rules=most)
    assert {rule.when: round(rule.then, 1) for rule in model.rules} == {
        "young = false": 0.1,
        "young = true": 0.5,
    }
    figures, expected = model.evaluate(table).figures, model.predict(table) * table.years
    assert figures["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(table.claims, expected)
    )
    assert figures["actual_over_expected"] == pytest.approx(table.claims.sum() / expected.sum())
    with pytest.raises(rulegen.RulegenError, match="no column 'years'"):
        model.evaluate(table.drop(columns="years"))


@pytest.mark.parametrize("flags", [[], ["--simplify"]])
def test_every_target_and_command(flags):
    steps().to_csv("t.csv", index=False)
    save("rules.json", saved := compiled("t.csv", *flags))
    assert compiled("rules.json") == saved
    then = f"{saved['rules'][0]['then']:g}"
    for name in TARGETS.keys() - {"dbt", "excel"} - ({"tree"} if flags else set()):
        assert then in cli("compile", "rules.json", "--to", name).out, name
    assert "Holdout: R²" in cli("compile", "rules.json", "--holdout", "t.csv", "--sort", "mean").out
    assert cli("predict", "rules.json", "t.csv").out.startswith("x,g,y,prediction,rule_id\n")
    cli("verify", "rules.json", "--data", "t.csv")
    saved["rules"][0]["then"] = math.pi
    out = cli("diff", "rules.json", save("new.json", saved), "t.csv", status=1).out
    assert f"The answer changes for {saved['rules'][0]['rows']} of 900" in out
    recounted = compiled("new.json", "--data", "t.csv")
    mark = {} if flags else {"edited": "changed by hand", "by_hand": True}  # only a tree shows it
    assert (saved["rules"][0] | mark).items() <= recounted["rules"][0].items()
    assert recounted["edited_by_hand"]
