"""Testing on whole groups, on later rows, and on a share of the table."""

import json
import random
from datetime import datetime, timedelta

import pytest
from helpers import cli, compiled, refused, save
from tables import customers

import rulegen


def scores(*args):
    return json.loads(cli("evaluate", *args, "--json").out)


def test_whole_groups_are_tested_together():
    pick = random.Random(0)
    orders = [(n, round(pick.random(), 4), pick.choice("AB")) for n in range(100)]
    table = save("t.csv", [["order", "total", "y"], *orders * 8])
    assert scores(table, "--ignore", "order", "--algorithm", "id3")["accuracy"] > 0.95
    assert scores(table, "--algorithm", "id3")["folds_by"] == "group"  # which screening finds
    grouped = scores(table, "--group", "order", "--algorithm", "id3")
    assert (grouped["rows"], grouped["folds_by"]) == (800, "group")
    assert grouped["accuracy"] < 0.65
    assert (
        sum(r["rows"] for r in compiled(table, "--group", "order", "--holdout", "25%")["rules"])
        == 600
    )


@pytest.fixture(params=["%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%s"])
def turning(request):
    """Within two days. In the last quarter, x means the opposite."""
    times = [datetime(2024, 3, 30) + timedelta(minutes=7 * j) for j in range(400)]
    spelt = (
        own.strftime(request.param) if "%s" not in request.param else own.timestamp()
        for own in times
    )
    rows = [[at, j % 2, "AB"[(j + (j >= 300)) % 2]] for j, at in enumerate(spelt)]
    random.Random(0).shuffle(rows)
    return save("t.csv", [["at", "x", "y"], *rows])


def test_with_a_time_the_latest_rows_are_kept_back(turning):
    done = cli("compile", turning, "--time", "at", "--holdout", "0.25", "-o", "rules.json")
    assert "Holdout: 0.0% right on 100 unseen rows." in done.err
    assert [rule.when for rule in rulegen.load("rules.json").rules] == ["x = 0", "x = 1"]


def test_with_a_time_each_fold_follows_its_training_rows(turning):
    found = scores(turning, "--time", "at", "--folds", 3)
    assert (found["rows"], found["accuracy"]) == (300, pytest.approx(2 / 3))


def test_a_zone_counts_in_the_order_of_time():
    rows = [[f"2024-01-01T{10 + j}:00:00Z", j, "AB"[j > 2]] for j in range(6)]
    rows += [[f"2024-01-01T0{j}:00:00-10:00", j, "C"] for j in (8, 9)]
    assert compiled(save("t.csv", [["t", "x", "y"], *rows]), "--time", "t", "--holdout", "25%")[
        "classes"
    ] == ["A", "B"]


def test_a_share_depends_on_the_rows_and_not_on_their_order():
    header, *rows = customers()
    listings = [
        cli("compile", save("t.csv", [header, *own]), "--holdout", "20%").out
        for own in (rows, rows[::-1])
    ]
    assert listings[0] == listings[1]
    assert "on 480 training rows" in listings[0]
    assert "on 120 unseen rows" in str(rulegen.learn("t.csv", holdout=0.2))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["compile", "t.csv", "--holdout", "25"], "a share such as 25%"),
        (["compile", "rules.json", "--holdout", "25%"], "no rows to hold out"),
        (["compile", "duckdb://", "--table", "t.csv", "--holdout", "25%"], "of a file or a frame"),
        (["evaluate", "t.csv", "--time", "Paperless"], "needs dates or numbers"),
        (["evaluate", "t.csv", "--time", "charges"], "is blank"),
        (["evaluate", "t.csv", "--group", "active"], "too few groups"),
    ],
)
def test_refusals(args, message):
    cli("compile", save("t.csv", customers(100)), "-o", "rules.json")
    assert message in refused(*args)
