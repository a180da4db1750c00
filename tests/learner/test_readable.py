"""Round thresholds, rules worth reading, and warnings of what will not last."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import WEATHER, cli, read_rows, save

import rulegen
from rulegen.model.predicates.thresholds import rounder


def bounds(model):
    tests = (test for tests in model._rule_set.tests.values() for test in tests)
    return {bound for test in tests for bound in (test.above, test.up_to) if bound is not None}


@pytest.mark.parametrize(
    ("cut", "whole", "wanted"),
    [
        (35.5, True, [40, 30, 35, 36]),
        (0.5, True, [0, 1]),
        (0.0137, False, [0.01, 0.02, 0.015, 0.014, 0.013, 0.0135, 0.0137]),
        (-250.0, False, [-300, -200, -250]),
        (
            "2024-05-17",
            False,
            ["2023-12-31", "2024-12-31", "2024-06-30", "2024-03-31", "2024-05-31", "2024-04-30"],
        ),
    ],
)
def test_round_numbers_near_a_cut(cut, whole, wanted):
    assert [value for _, value in rounder(cut, whole)][: len(wanted)] == wanted


WAYS = [{}, {"simplify": True}, {"positive": True}, {"outcome": "quantity"}]


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_gradual_effect_gets_round_thresholds(way):
    thresholds = []
    for draw in map(np.random.default_rng, range(6)):
        x = draw.uniform(0, 9000, 1000).round(2)
        y = draw.random(1000) < x / 9000
        table = pd.DataFrame({"x": x, "y": y * 1.0 if "outcome" in way else y})
        thresholds += bounds(rulegen.learn(table, max_rules=3, **way))
    assert len(thresholds) > 5
    assert np.mean([float(f"{bound:.2g}") == bound for bound in thresholds]) >= 0.3  # 1% by chance


@pytest.mark.parametrize("way", WAYS[:3], ids=str)
def test_a_table_without_noise_stays_exact(way):
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"a": draw.integers(1000, size=4000), "b": draw.random(4000).round(3)})
    table["y"] = (table.a > 397) & (table.b > 0.5025)
    model = rulegen.learn(table, **way)
    assert model.predict(table) == table.y.tolist()
    assert 397 in bounds(model)


def test_a_date_prefers_the_end_of_a_month_and_gets_a_warning(caplog):
    days = [date(2024, 1, 3) + timedelta(9 * n) for n in range(30)]
    assert bounds(rulegen.learn([{"day": d, "y": d.month > 5} for d in days])) == {"2024-05-31"}
    assert "The rules cut 'day' at 2024-05-31" in caplog.text


def test_a_noisy_table_gets_no_rule_on_a_handful_of_rows():
    draw = np.random.default_rng(1)
    table = pd.DataFrame({"g": draw.choice(list("ab"), 600)})
    table["y"] = (table.g == "a") ^ (draw.random(600) < 0.1)
    rare = pd.DataFrame({"g": ["rare"] * 4, "y": ["other"] * 4})
    clean = table.assign(y=table.g == "a")
    sizes = [
        min(r.rows for r in rulegen.learn(pd.concat([t.astype(str), rare])).rules)
        for t in (table, clean)
    ]
    assert sizes[0] > 4 == sizes[1]


def test_a_list_starts_with_its_broad_rules():
    rows = [
        {"a": a, "b": b, "y": "no" if a > 1 and b > 0 else "yes"}
        for a in range(10)
        for b in range(10)
    ]
    sizes = [
        rule.rows
        for rule in rulegen.learn(rows * 3 + [{"a": 5, "b": 5, "y": "no"}], simplify=True).rules
    ]
    assert sizes == sorted(sizes, reverse=True)


def test_a_long_set_shows_as_what_it_lacks():
    model = rulegen.learn([{"c": f"v{n:02}", "y": n < 2} for n in range(15)] * 9)
    assert [r.when for r in model.rules] == [
        "c in (v00, v01)",
        "c not in (v00, v01, any new value)",
    ]
    assert model.explain([{"c": "new"}])[0].is_fallback
    model.save("rules.json")
    assert str(rulegen.load("rules.json")) == str(model)


@pytest.mark.parametrize("others", ["blank", "wrong"])
def test_a_column_that_gives_most_rows_away(others, caplog):
    labels = [n % 4 == 0 for n in range(400)]
    hints = [
        str(y) + "!" if n % 40 > 3 else None if others == "blank" else f"{not y}!"
        for n, y in enumerate(labels)
    ]
    rulegen.learn(pd.DataFrame({"x": np.arange(400) % 7, "hint": hints, "y": labels}))
    assert "'hint' alone nearly gives the target away" in caplog.text


def test_a_small_table_memorised_through_its_names(caplog):
    rulegen.learn(
        [{"Day": f"D{n}", **row} for n, row in enumerate(read_rows(WEATHER), 1)], algorithm="id3"
    )
    assert "The rules use 'Day', which differs in every row" in caplog.text


@pytest.mark.parametrize(
    ("rows", "flags", "advice"),
    [
        ([[a, b, a ^ b] for a in (0, 1) for b in (0, 1)] * 5, ["--algorithm", "id3"], "XOR"),
        ([[n % 2, 0, n % 20 == 1] for n in range(400)], [], "--positive"),
        ([[n % 2, 0, n % 4 < 2] for n in range(400)], [], "more than chance"),
    ],
)
def test_one_rule_comes_with_its_reason(rows, flags, advice):
    assert advice in cli("compile", save("t.csv", [["a", "b", "y"], *rows]), *flags).err


@pytest.mark.parametrize("to", ["python", "javascript", "sql"])
def test_code_starts_with_the_decision(to):
    code = cli("compile", WEATHER, "--to", to).out
    assert "by default" not in code
    assert "overcast" in "".join(code.splitlines()[:30])
