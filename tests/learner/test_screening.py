"""Columns that would only memorise the table, or give its target away."""

import random

import pytest
from helpers import cli, on, save

import rulegen

WAYS = [{}, {"simplify": True}, {"positive": "bad"}]


def used(model):
    return set(model._rule_set.tests)


def loans(code, rows=1500, seed=0):
    pick, table = random.Random(seed), []
    for _ in range(rows):
        age = pick.randrange(18, 80)
        bad = pick.random() < (0.7 if age < 40 else 0.25)
        table.append({"ref": code(pick, age), "age": age, "y": "bad" if bad else "good"})
    return table


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize(
    "code",
    [
        lambda pick, age: f"K{pick.randrange(150)}",
        lambda pick, age: f"K{pick.randrange(600)}",
        lambda pick, age: f"K{age}-{pick.randrange(5)}",  # it says nothing beyond the age
    ],
)
def test_meaningless_codes_are_not_used(way, code):
    assert used(rulegen.learn(loans(code), **way)) == {"age"}


@pytest.mark.parametrize("way", [*WAYS, {"outcome": "quantity"}], ids=str)
def test_codes_that_carry_a_signal_are(way):
    def shops(seed):
        pick, labels = random.Random(seed), (0, 1) if "outcome" in way else ("good", "bad")
        drawn = (pick.randrange(100) for _ in range(4000))
        return [
            {"shop": f"S{k}", "y": labels[pick.random() < (0.15 if k % 3 else 0.8)]} for k in drawn
        ]

    answers = rulegen.learn(shops(0), **way).predict(rows := shops(1))
    right = sum(
        (round(answer) if "outcome" in way else answer) == row["y"]
        for answer, row in zip(answers, rows)
    )
    assert right > 0.81 * len(rows)


def order_lines(name=int, labels=("shipped", "held")):
    pick = random.Random(0)
    orders = [(10_000 + 3 * n, pick.choice(labels)) for n in range(100)]
    return [{"order": name(n), "items": j, "y": y} for n, y in orders for j in range(8)]


@pytest.mark.parametrize(
    "rows",
    [order_lines(), order_lines("A-{}".format), order_lines(labels=[n / 7 for n in range(40)])],
)
def test_an_order_number_that_repeats_is_left_out(rows, caplog):
    assert "order" not in used(rulegen.learn(rows))
    assert "Left out 'order': it looks like the ID of a group of rows" in caplog.text


def test_a_measurement_that_decides_the_outcome_stays():
    rows = [{"x": x, "y": "AB"[x // 20 % 2]} for x in range(100)] * 8
    assert len(rulegen.learn(rows).rules) == 5


@on("duckdb")
def test_a_database_leaves_out_the_same(engine):
    rows = [row | {"ref": f"K{j * 7 % 160}"} for j, row in enumerate(order_lines(float))]
    engine.load({"order": "numeric", "items": "numeric", "ref": "nominal", "y": "nominal"}, rows)
    assert list(rulegen.learn(engine.url, table="t", ignore="n")._rule_set.column) == ["items"]


def test_the_leak_that_is_named_is_the_one_that_is_used(caplog):
    states = ["active"] * 60 + ["resigned"] * 30 + ["dismissed"] * 10
    rows = [{"a_end": "x" * (s != "active"), "state": s, "left": s != "active"} for s in states]
    [name] = used(rulegen.learn(rows, ignore=None))
    assert caplog.text.count("gives the target away") == caplog.text.count(f"'{name}' alone") == 1


def test_a_blank_that_gives_one_of_three_classes_away_is_named(caplog):
    ends = ["done", "cancelled", "no car"] * 60
    rows = [
        {"wait": j if end == "done" else None, "noise": j % 7, "y": end}
        for j, end in enumerate(ends)
    ]
    rulegen.learn(rows)
    assert "'wait' alone nearly gives the target away" in caplog.text


@pytest.mark.parametrize(
    ("far", "noted"), [(-999, True), (-200, True), (99999, True), (0, False), (3, False)]
)
@pytest.mark.parametrize("target", ["reading", "y"])
def test_a_far_off_value_that_repeats_gets_a_note(far, noted, target):
    rows = [[far if j % 9 == 0 else 5 + 3.5 * j, "AB"[j % 2]] for j in range(300)]
    notes = cli("compile", save("t.csv", [["reading", "y"], *rows]), "--target", target).err
    assert (f"--missing 'reading={far}'" in notes) == noted
