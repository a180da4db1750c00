import csv
import itertools
import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from helpers import LOANS, PENGUINS, WEATHER, cli, compiled, examples, save
from hypothesis import given
from sklearn.datasets import load_iris, make_classification
from sklearn.tree import DecisionTreeClassifier
from strategies import tables
from tables import customers_file

import rulegen


def rules_of(model):
    return {(rule.when, rule.then, rule.rows) for rule in model.rules}


def records(X, y):
    return [
        {**{f"x{j}": v for j, v in enumerate(row)}, "y": label}
        for row, label in zip(X.tolist(), y.tolist())
    ]


@pytest.mark.parametrize("algorithm", ["auto", "id3", "c45"])
def test_weather_gives_the_textbook_rules(algorithm):
    model = rulegen.learn(WEATHER, algorithm=algorithm)
    assert rules_of(model) == {
        ("outlook = overcast", "yes", 4),
        ("outlook = rainy and windy = false", "yes", 3),
        ("outlook = rainy and windy = true", "no", 2),
        ("outlook = sunny and humidity = high", "no", 3),
        ("outlook = sunny and humidity = normal", "yes", 2),
    }
    assert [(f.when, f.then) for f in model.fallbacks] == [
        ("outlook = rainy", "yes"),
        ("outlook = sunny", "no"),
        ("otherwise", "yes"),
    ]


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "id3"}, {"algorithm": "id3", "min_gain": 0.1}]
)
def test_loans_gives_the_textbook_rules(options):
    assert rules_of(rulegen.learn(LOANS, "類型", **options)) == {
        ("有自己的房子 = 是", "是", 6),
        ("有自己的房子 = 否 and 有工作 = 是", "是", 3),
        ("有自己的房子 = 否 and 有工作 = 否", "否", 6),
    }


@pytest.mark.parametrize(
    ("args", "entropy", "wanted"),
    [
        (
            [WEATHER],
            "0.9403",
            {
                "outlook": ["0.2467", "0.1564"],
                "temperature": ["0.0292", "0.0188"],
                "windy": ["0.0481", "0.0488"],
            },
        ),
        (
            [LOANS, "--target", 1],
            "0.9710",
            {
                "年齡": ["0.0830", "0.0524"],
                "有工作": ["0.3237", "0.3524"],
                "信貸情況": ["0.3630", "0.2319"],
            },
        ),
    ],
)
def test_gains(args, entropy, wanted):
    out = cli("gains", *args).out
    assert f"entropy {entropy}" in out
    rows = {cells[0]: cells[-3::2] for line in out.splitlines() if (cells := line.split())}
    assert {name: rows[name] for name in wanted} == wanted


def test_gains_shows_the_working_at_each_node():
    sunny = cli("gains", WEATHER, "--steps").out.split("\noutlook = sunny: ")[1].split("→")[0]
    assert ["humidity", "0.0000", "0.9710", "0.9710", "1.0000"] in map(
        str.split, sunny.splitlines()
    )


@pytest.mark.parametrize(
    ("rows", "probes"),
    [
        ([(1, "A"), (2, "A"), (None, "B")], [(1000, "A"), (None, "B")]),
        (
            [(1, "A"), (None, "A"), (9, "B"), (10, "B"), (11, "B")],
            [(None, "A"), (5, "A"), (6, "B")],
        ),
        ([(1, "A"), (2, "A"), (9, "B")], [(None, "A")]),
        ([("a", "A"), ("b", "B"), (None, "B")], [(None, "B"), ("new", "B")]),
        (
            [("NA", "None"), ("EU", "nan"), (None, "other")],
            [("NA", "None"), ("EU", "nan"), ("", "other")],
        ),
        ([("a", 3), ("b", 10)], [("b", 10)]),
        ([("a", "01"), ("b", "1")], [("a", "01"), ("b", "1")]),
        ([("a", "TRUE"), ("b", "FALSE")], [("a", True)]),
        ([(1, "A"), (2, "A")], [(None, "A")]),
        ([("p", "A"), ("p", "B"), ("q", "B")], [("p", "B")]),  # a tie goes to the table's commonest
        ([("p", "B"), ("p", "A")], [("p", "A")]),
    ],
)
def test_blanks_labels_and_ties(rows, probes):
    model = rulegen.learn(save("t.csv", [("x", "y"), *rows * 4]), algorithm="id3")
    assert repr(model.predict([{"x": x} for x, _ in probes])) == repr([y for _, y in probes])


def bits(groups):
    return sum(n * math.log2(len(g) / n) for g in groups for n in Counter(g).values())


def partitions(values, ordered):
    """Every way that ID3 may part one column's values."""
    present = sorted(values - {None})
    if not ordered:
        return [[{value} for value in values]]
    halves = [(set(present[:j]), set(present[j:])) for j in range(len(present) + 1)]
    return [[low, high, {None}] for low, high in halves]


@examples(100)
@given(tables(plain=True))
def test_the_root_split_is_the_best_by_brute_force(table):
    def as_read(cell):  # any line break is read as LF
        return cell.replace("\r\n", "\n").replace("\r", "\n") if isinstance(cell, str) else cell

    best = min(
        bits([[r["y"] for r in table.rows if as_read(r[name]) in part] for part in parts])
        for name, kind in table.kinds.items()
        for parts in partitions({as_read(r[name]) for r in table.rows}, kind in ("numeric", "date"))
    )
    rules = table.learn(algorithm="id3", max_depth=1).rules
    achieved = bits([[j for j, n in enumerate(rule.counts) for _ in range(n)] for rule in rules])
    assert achieved == pytest.approx(best, abs=1e-6 * len(table.rows))


def test_c45_gives_the_iris_tree_of_j48():
    model = rulegen.learn(records(*load_iris(return_X_y=True)), algorithm="c45")
    assert [(rule.rows, rule.correct) for rule in model.rules] == [
        (50, 50),
        (48, 47),
        (3, 3),
        (3, 2),
        (46, 45),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_cart_makes_the_splits_of_scikit_learn(seed):
    X, y = make_classification(500, 6, n_informative=4, n_classes=3, random_state=seed)
    X = X.astype(np.float32).astype(float)
    theirs = DecisionTreeClassifier(min_samples_leaf=15, random_state=0).fit(X, y)
    nodes = {
        tuple(c)
        for c in np.rint(theirs.tree_.value[:, 0] * theirs.tree_.n_node_samples[:, None]).tolist()
    }
    ours = json.loads(rulegen.learn(records(X, y), algorithm="cart", min_leaf=15).emit("json"))[
        "tree"
    ]
    assert len(ours) > 6
    assert {tuple(node["counts"]) for node in ours} <= nodes


def test_the_default_finds_the_rule_under_the_noise():
    pick, rows = random.Random(0), []
    for _ in range(3000):
        plan, calls = pick.choice("abcde"), pick.randrange(10)
        label = (plan in "bd" and calls > 3) ^ (pick.random() < 0.1)
        rows.append({"plan": plan, "calls": calls, "other": pick.random(), "y": label})
    assert {rule.when for rule in rulegen.learn(rows).rules} == {
        "plan in (a, c, e)",
        "plan in (b, d) and calls ≤ 3",
        "plan in (b, d) and calls > 3",
    }


def test_a_cut_between_buckets_moves_to_the_true_gap():
    pick = random.Random(1)
    rows = [{"x": (x := pick.randrange(10**6) / 100), "y": x > 3137.55} for _ in range(20_000)]
    assert [rule.accuracy for rule in rulegen.learn(rows).rules] == [1, 1]


def test_large_noise_gives_one_rule():
    pick = random.Random(1)
    rows = [
        {"a": pick.random(), "b": pick.choice("pqrs"), "y": pick.random() < 0.2}
        for _ in range(20_000)
    ]
    assert len(rulegen.learn(rows).rules) == len(rulegen.learn(rows, positive=True).rules) == 1


@examples(60)
@given(tables(plain=True))
def test_the_default_keeps_no_split_whose_leaves_agree(table):
    tree = table.learn()._rule_set.tree.nodes
    for j, node in enumerate(tree):
        below = [
            *itertools.takewhile(lambda n, top=node: n.depth > top.depth, tree[j + 1 :]),
            tree[0],
        ]
        assert len({a.then for a, b in itertools.pairwise(below) if b.depth <= a.depth}) != 1


@pytest.mark.parametrize(
    "options",
    [{}, {"simplify": True}, {"algorithm": "id3"}, {"algorithm": "c45"}, {"algorithm": "cart"}],
)
@pytest.mark.sweep
def test_more_rules_are_never_worse(options):
    models = [rulegen.learn(customers_file(), max_rules=n, **options) for n in (1, 3, 5, 8)]
    assert all(len(model.records()) <= n for model, n in zip(models, (1, 3, 5, 8)))
    right = [sum(rule["correct"] for rule in model.records()) for model in models]
    assert right == sorted(right)
    assert right[0] < right[-1]


def test_a_simplified_list_is_shorter_and_as_good():
    tree, short = (rulegen.learn(customers_file(rows=2000), simplify=s) for s in (False, True))
    assert len(short.records()) < len(tree.records())
    assert sum(rule["correct"] for rule in short.records()) > 0.96 * 2000
    assert len(short.fallbacks) == 1


def test_limits_on_depth_and_leaves():
    for options in ({}, {"simplify": True}, {"algorithm": "id3"}):
        model = rulegen.learn(customers_file(), max_depth=2, min_leaf=40, **options)
        assert min(rule["rows"] for rule in model.records()) >= 40
        assert max(rule.when.count(" and ") for rule in model.rules) <= 1
    assert len(rulegen.learn(WEATHER, algorithm="id3", min_gain=0.25).rules) == 1


@pytest.mark.parametrize("simplify", [False, True])
def test_positive_keeps_segments_that_are_all_mostly_negative(simplify):
    rates = {"a": 1, "b": 8, "c": 30}
    rows = [
        {"g": g, "y": "fraud" if i % 100 < rate else ("ok", "fine")[i % 2]}
        for g, rate in rates.items()
        for i in range(1000)
    ]
    model = rulegen.learn(rows, positive="fraud", simplify=simplify)
    assert sorted((r["rate"], r["then"]) for r in model.records()) == [
        (0.01, "not fraud"),
        (0.08, "not fraud"),
        (0.3, "fraud"),
    ]
    table = csv.DictReader(model.emit("csv").splitlines())
    assert [row["cumulative"] for row in table if row["rows"]] == ["0.7692", "0.9744", "1.0"]
    assert rulegen.learn(rows, positive="fraud", cutoff=0.08).predict([{"g": "b"}]) == ["fraud"]


def test_ids_are_left_out_and_leaks_pointed_out():
    rows = [[f"c{i}", i + 1, i % 7, "xy"[i < 50], "AB"[i < 50]] for i in range(100)]
    done = cli("compile", save("t.csv", [["code", "row", "z", "leak", "y"], *rows]))
    assert "Left out 'code'" in done.err
    assert "Left out 'row'" in done.err
    assert "'leak' alone nearly gives the target away" in done.err
    assert compiled("t.csv", "--only", "row")["rules"][0]["when"] == [
        {"column": "row", "up_to": 50}
    ]
    assert "gives the target away" not in cli("compile", PENGUINS, "--target", "species").err


def test_few_rows_do_not_look_better_than_many():
    rows = (
        [{"g": "few", "y": "A"}] * 2
        + [{"g": "many", "y": "B"}] * 980
        + [{"g": "many", "y": "A"}] * 20
    )
    few, many = rulegen.learn(rows, algorithm="id3").rules
    assert (few.accuracy, many.accuracy) == (1, 0.98)
    assert (few.accuracy_low, many.accuracy_low) == pytest.approx((0.3424, 0.9693), abs=1e-4)


def test_a_column_that_every_path_needs_moves_to_the_root():
    """`switch` gains nothing at first, so greedy growth repeats a subtree for each side of it."""
    pick, rows = random.Random(0), []
    for _ in range(70_000):
        row = {name: pick.choice("pq") for name in ("switch", "a", "b", "c")}
        key = row["a"] + row["b"] if row["switch"] == "p" else row["c"]
        rows.append(row | {"y": {"pp": 0, "pq": 1, "qp": 1, "qq": 2, "p": 0, "q": 2}[key]})
    assert [rule.accuracy for rule in rulegen.learn(rows).rules] == [1] * 6


@pytest.mark.parametrize("algorithm", ["auto", "id3"])
def test_counting_large_nodes_jointly_changes_no_rule(algorithm, monkeypatch):
    draw = np.random.default_rng(0)
    X = draw.integers([2, 3, 5, 15, 255, 2, 256, 300, 7], size=(30_000, 9))
    rows = records(
        X, (X[:, 2] + X[:, 4] // 100 + (X[:, 7] > 111) + (draw.random(len(X)) < 0.1)) % 3
    )
    jointly = rulegen.learn(rows, algorithm=algorithm, max_depth=4)
    monkeypatch.setattr("rulegen.learner.data.memory.LARGE", math.inf)
    assert rules_of(rulegen.learn(rows, algorithm=algorithm, max_depth=4)) == rules_of(jointly)
    assert len(jointly.rules) > 4
