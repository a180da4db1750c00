"""The precision that alerts promise on new rows must come from rows that did not choose them."""

import json
import random
from functools import cache
from statistics import mean

import pytest
from helpers import only_in_a_full_run

import rulegen

RATE = 0.3  # of cases, whatever the columns hold, so no rule can do better on new rows
SEEDS = range(6)


def noise(seed):
    pick = random.Random(seed)
    return [
        {f"x{j}": pick.randrange(50) for j in range(12)}
        | {"y": "yes" if pick.random() < RATE else "no"}
        for _ in range(1200)
    ]


@cache
def learned(seed):
    return rulegen.learn(noise(seed), positive="yes", budget="15%")


def outlook(seed):
    return json.loads(learned(seed).emit("json"))["outlook"]


def training_precision(seed):
    rows = noise(seed)
    answers = learned(seed).predict(rows)
    return mean(row["y"] == "yes" for row, answer in zip(rows, answers) if answer == "yes")


def test_on_noise_the_expected_precision_is_that_of_chance():
    only_in_a_full_run()
    assert mean(map(training_precision, SEEDS)) > RATE + 0.2
    assert mean(outlook(seed)["precision"] for seed in SEEDS) == pytest.approx(RATE, abs=0.07)


def test_on_noise_no_other_budget_is_expected_to_beat_chance():
    only_in_a_full_run()
    budgets = [budget for seed in SEEDS for budget in outlook(seed)["budgets"]]
    assert mean(budget["precision"] for budget in budgets) == pytest.approx(RATE, abs=0.04)
    assert mean(budget["cases"] / budget["flagged"] for budget in budgets) < 1.15


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.sweep
def test_a_precision_that_only_narrow_rules_on_the_training_rows_reach_is_refused(seed):
    with pytest.raises(rulegen.RulegenError, match="No rules reach a precision of 60"):
        rulegen.learn(noise(seed), positive="yes", precision="60%")


@pytest.mark.parametrize("seed", range(10, 16))
@pytest.mark.sweep
def test_a_few_lucky_held_out_rows_do_not_earn_a_precision(seed):
    with pytest.raises(rulegen.RulegenError, match="No rules reach a precision of 50"):
        rulegen.learn(noise(seed)[:400], positive="yes", precision="50%")
