"""Weights and exposures that lie far apart."""

import random
import re

import pytest
from helpers import on

import rulegen


def test_a_large_claim_on_one_day_erases_no_rule():
    pick, rows = random.Random(0), [{"age": 50, "years": 0.0027, "paid": 5000.0}]
    for _ in range(5000):
        age, years = pick.randrange(18, 80), round(pick.uniform(0.1, 1), 3)
        claim = pick.random() < years * (0.4 if age < 25 else 0.1)
        rows.append(
            {"age": age, "years": years, "paid": claim * round(pick.gammavariate(2, 500), 2)}
        )
    assert "age ≤ 2" in rulegen.learn(rows, exposure="years").rules[0].when


@pytest.mark.parametrize(
    "way", [{}, {"simplify": True}, {"algorithm": "cart"}, {"positive": "B"}], ids=str
)
def test_a_share_of_the_table_is_also_one_of_its_weight(way):
    rows = [{"x": x, "w": 0.01 if x < 30 else 1, "y": "AB"[30 <= x < 65]} for x in range(100)] * 9
    model = rulegen.learn(rows, "y", weight="w", min_leaf="20%", **way)
    assert len(model.records()) > 1
    assert min(rule["coverage"] for rule in model.records()) >= 0.2


def test_a_share_of_the_weight_is_not_called_a_share_of_the_rows():
    rows = [{"x": x, "w": 9 if x > 89 else 1, "y": "AB"[x > 89]} for x in range(100)] * 3
    model = rulegen.learn(rows, "y", weight="w", positive="B")
    page = " ".join(re.sub("<[^>]+>", " ", model.emit("html")).split())
    assert "flag 50.0% of the weight (10.0% of the rows)" in page
    assert not re.search(r"50.0% of (the |all )?rows|% of rows", page + model.emit())


@on("duckdb", "postgres")
def test_a_weight_next_to_nothing_counts_as_none(engine):
    rows = [{"x": float(x), "w": 1e-170 if x == 3 else 1.5, "y": "AB"[x > 9]} for x in range(20)]
    engine.load({"x": "numeric", "w": "numeric", "y": "nominal"}, rows)
    model = rulegen.learn(engine.url, "y", table="t", ignore="n", weight="w")
    assert model.rules == rulegen.learn(rows, "y", weight="w").rules
