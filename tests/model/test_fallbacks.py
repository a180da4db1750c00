"""A row that stops inside a tree gets the figures of the node where it stopped."""

import pytest

import rulegen

ROWS = [
    {"insured": insured, "ratio": ratio, "deny": "yes" if insured == "no" and ratio > 65 else "no"}
    for insured in ("yes", "yes", "yes", "no")
    for ratio in range(100)
]
STOPPED = [{"insured": "no", "ratio": None}]


@pytest.fixture
def model():
    return rulegen.learn(ROWS, split_first="insured")


def test_a_fallback_has_its_nodes_shares_though_the_root_gives_the_same_answer(model):
    assert model.predict(STOPPED) == [model.fallbacks[-1].then]
    model.save("rules.json")
    assert rulegen.load("rules.json").predict_proba(STOPPED) == [{"no": 0.66, "yes": 0.34}]


def test_it_is_left_out_only_where_no_figure_depends_on_it(model):
    [inner] = model.explain(STOPPED)
    assert inner.id not in model.emit("sql") and inner.id in model.emit("sql", select="t")
    assert f"Not shown: {inner.id}." in str(model)
    named = model.edit(name=f"{inner.id}=No ratio")
    assert "No ratio" in str(named) and "No ratio" in named.emit("sql")
