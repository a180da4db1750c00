"""What the owner states, holds."""

import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import cli, compiled, examples, module, on, refused, save
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.model.analysis.directions import reversals

GRADES = ["low", "mid", "fair", "high", "top"]
ORDER = {"grade": GRADES}


def applicants(seed=0, rows=500):
    """Every effect is a random walk, so left alone the rules would go both ways."""
    draw = np.random.default_rng(seed)
    codes = {name: draw.integers(5, size=rows) for name in ("debt", "day", "grade", "job")}
    score = sum(np.cumsum(draw.normal(0.4, 1, 5))[code] for code in codes.values())
    table = pd.DataFrame(
        {
            "debt": codes["debt"] / 4,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(codes["day"] * 40, "D"),
            "grade": np.take(GRADES, codes["grade"]),
            "job": np.take(list("abcde"), codes["job"]),
        }
    ).mask(draw.random((rows, 4)) < [0.05, 0, 0.05 * (seed % 2), 0])
    loss = score - score.mean() + draw.normal(size=rows)
    return table.assign(loss=loss, bad=loss > 0)


AXES = {
    "debt": [-1, 0, 0.25, 0.5, 0.75, 1, 9],
    "day": [f"2024-{month:02}-05" for month in range(1, 8)],
    "grade": GRADES,
}
OUTCOMES = [
    {"target": "bad", "ignore": "loss", "positive": True},
    {"target": "loss", "ignore": "bad"},
]


def levels(model):
    """The answer and the rate on a grid with blanks and new values, last on each axis."""
    axes = {name: [*values, None] for name, values in AXES.items()} | {
        "job": [*"abcde", "new", None]
    }
    python = module(model.emit("python"))
    rules = [python.explain(dict(zip(axes, row))) for row in itertools.product(*axes.values())]
    predicted = [
        [float(r.then), r.counts[1] / sum(r.counts) if model.classes else 0] for r in rules
    ]
    return np.reshape(predicted, [*map(len, axes.values()), 2])


def goes_against(grid, name, sign):
    axis = list(AXES).index(name)
    return (sign * np.diff(np.delete(grid, -1, axis), axis=axis) < 0).any()


@examples(40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(OUTCOMES),
    st.dictionaries(st.sampled_from(list(AXES)), st.sampled_from([1, 1, -1]), min_size=1),
    st.sampled_from([{}, {"simplify": True}, {"max_rules": 5}, {"split_first": "job"}]),
    st.booleans(),
)
def test_a_direction_holds_for_every_possible_row(seed, outcome, signs, way, wild):
    table = applicants(seed)
    table.loc[0, "loss"] -= 1e6 * wild
    up, down = ([name for name in signs if signs[name] == sign] for sign in (1, -1))
    model = rulegen.learn(table, order=ORDER, increasing=up, decreasing=down, **outcome, **way)
    grid = levels(model)
    assert not [name for name, sign in signs.items() if goes_against(grid, name, sign)]
    assert not list(reversals(model._rule_set))
    model.save("rules.json")
    assert rulegen.load("rules.json").emit("json") == model.emit("json")
    assert sum(rule["rows"] for rule in model.records()) == len(table)


@pytest.mark.parametrize("simplify", [False, True])
@pytest.mark.sweep
def test_the_search_for_reversals_finds_what_the_grid_finds(simplify):
    has_reversal = []
    for seed, name in itertools.product(range(5), AXES):
        free = rulegen.learn(
            applicants(seed), order=ORDER, simplify=simplify, max_rules=6, **OUTCOMES[1]
        )
        saved = json.loads(free.emit("json"))
        saved["options"]["increasing"] = [name]
        stated = rulegen.load(save("rules.json", saved))
        has_reversal.append(bool(list(reversals(stated._rule_set))))
        assert has_reversal[-1] == goes_against(levels(free), name, 1)
    assert set(has_reversal) == {False, True}


def test_a_direction_is_stated_and_a_recount_says_when_it_breaks(caplog):
    table = applicants(3)
    model = rulegen.learn(table, increasing="DEBT", only="debt", **OUTCOMES[0])
    assert "As debt rises, the rate never falls." in str(model)
    model.recount(table)
    assert "does not hold" not in caplog.text
    assert "never falls" not in str(model.recount(table.assign(bad=~table.bad)))
    assert "increasing=debt does not hold" in caplog.text


@pytest.mark.parametrize(
    "way", [{}, {"simplify": True}, {"simplify": True, "positive": True}], ids=str
)
def test_ordered_values_are_tested_by_runs_and_listed_in_order(way):
    runs = [GRADES[i:j] for i in range(5) for j in range(i + 1, 6)]
    tested = []
    for seed in range(4):
        saved = json.loads(
            rulegen.learn(applicants(seed), ignore="loss", order=ORDER, **way).emit("json")
        )
        tested += [t.get("in") for r in saved["rules"] for t in r["when"] if t["column"] == "grade"]
    assert tested
    assert all(values in runs for values in tested if values)


def test_a_frame_brings_its_order():
    table = applicants().dropna()[["grade", "bad"]].assign(bad=lambda t: t.grade.isin(GRADES[2:]))
    frames = [
        table.astype({"grade": pd.CategoricalDtype(GRADES, ordered=True)}),
        pl.from_pandas(table).cast({"grade": pl.Enum(GRADES)}),
    ]
    models = [rulegen.learn(frame) for frame in frames]
    models.append(rulegen.RuleClassifier().fit(frames[0][["grade"]], table.bad).model_)
    for model in models:
        assert [r.when for r in model.rules] == ["grade in (low, mid)", "grade from fair to top"]


@pytest.mark.parametrize(
    "way", [{}, {"simplify": True}, {"positive": True}, {"max_rules": 2}], ids=str
)
def test_the_first_test_survives_pruning(way):
    table = applicants().assign(sex=["f", "m"] * 250)
    model = rulegen.learn(table, "bad", ignore="loss", split_first="sex", **way)
    assert model.rules
    assert all(rule.when.startswith("sex ") for rule in model.rules)


@on("duckdb", "postgres")
def test_a_database_obeys_alike(engine):
    table = (
        applicants(rows=1500)
        .assign(debt=lambda t: t.debt + np.arange(1500) / 7001)
        .drop(columns="day")
    )
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    engine.load({"debt": "numeric", "grade": "nominal", "job": "nominal", "loss": "numeric"}, rows)
    given = {
        "order": ORDER,
        "increasing": "debt,grade",
        "split_first": "job",
        "only": "debt,grade,job",
    }
    inside = rulegen.learn(engine.url, "loss", table="t", **given)
    assert inside.emit("json") == rulegen.learn(table, "loss", **given).emit("json")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--order grade=low,mid", "'grade' also holds 'fair', 'high', 'top'"),
        ("--order grde=low,mid", "Closest match: 'grade'"),
        ("--order grade=low,low", "two or more different values"),
        ("--increasing debt", "--positive"),
        ("--increasing job --positive true", "a direction needs numbers, dates or an --order"),
        ("--increasing debt --decreasing debt", "both"),
        ("--increasing loss", "is not an input"),
        ("--split-first job --algorithm c45", "--split-first does not go with --algorithm c45"),
        ("--split-first job --max-rules 1", "needs a split"),
        ("--split-first job --min-leaf 400", "cannot split these rows"),
    ],
)
def test_refusals(flags, message):
    applicants().to_csv("t.csv", index=False)
    assert message in refused("compile", "t.csv", "--ignore", "loss", *flags.split())


def test_a_value_with_a_comma_has_its_place():
    data = save("t.csv", [["size", "y"], *[["s", "A"], ["m, l", "A"], ["xl", "B"]] * 5])
    save("rules.json", compiled(data, "--order", 'size=s,"m, l",xl'))
    assert 'size in (s, "m, l")' in cli("compile", "rules.json").out


def test_a_wildcard_directs_the_inputs_that_can_have_a_direction():
    rows = [
        {"row": j, "a": j % 9, "b": j % 7, "c": "pq"[j % 2], "y": j % 9 > j % 7} for j in range(300)
    ]
    model = rulegen.learn(rows, positive=True, increasing="*", decreasing="b")
    assert model._rule_set.constraints.directions == {"a": 1, "b": -1}
