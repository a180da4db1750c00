"""Wide tables: the search in blocks and threads, and the shortlist that their folds learn from."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.check import estimate
from rulegen.formats import sources
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import learn
from rulegen.learner.trees import auto, cuts, growth
from rulegen.learner.trees.shortlist import Shortlist, shortlisted
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table.training import training_table


def wide(columns, strength, rows=600):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(20, size=(rows, columns))).add_prefix("c")
    score = strength * (np.minimum(frame.c0, frame.c1) - 6) + random.logistic(size=rows)
    frame["c1"] = frame.c1.mask(random.random(rows) < 0.1)
    return frame.assign(y=np.where(score > 0, "yes", "no"))


def wide_table(columns, strength):
    raw = sources.read(wide(columns, strength), ReadOptions())
    return training_table(raw, ColumnOptions(), ReadOptions(), LearnOptions())


@pytest.mark.parametrize("options", [{}, {"algorithm": "c45"}, {"increasing": "c0"}])
def test_blocks_and_threads_do_not_change_the_rules(options, monkeypatch):
    frame = wide(7, 0.5, rows=300)
    options = options | ({"positive": "yes"} if "increasing" in options else {})
    at_once = rulegen.learn(frame, no_estimate=True, **options).emit("json")
    monkeypatch.setattr(cuts, "BLOCK", 100)
    monkeypatch.setattr(growth, "LARGE_BATCH", 0)
    assert rulegen.learn(frame, no_estimate=True, **options).emit("json") == at_once


@pytest.mark.parametrize("strength", [0, 2])
def test_a_fold_learns_the_same_rules_from_the_shortlist(strength):
    table, options = wide_table(500, strength), LearnOptions()
    dataset = MemoryDataset(table)
    tested = set(learn(dataset, options).tests)
    shortlist = shortlisted(table, dataset.rivals | tested)
    assert 500 - len(shortlist.table.features) == shortlist.omitted_columns > 400
    for fold in range(3):
        rows = np.flatnonzero(np.arange(len(table)) % 5 != fold)
        from_few = learn(Shortlist(shortlist.table.take(rows), shortlist.omitted_columns), options)
        assert from_few.all_rules == learn(MemoryDataset(table.take(rows)), options).all_rules


def test_a_shortlist_finds_nothing_to_expect_in_noise(monkeypatch):
    monkeypatch.setattr(estimate, "MANY_CELLS", 0)
    dataset, options = MemoryDataset(wide_table(estimate.WIDE, 0)), LearnOptions()
    rule_set = learn(dataset, options)  # with one rule, so `estimate` itself would need no folds
    shortlist = estimate._for_folds(rule_set, dataset, options)
    assert isinstance(shortlist, Shortlist)
    stated = estimate._cross_validated(rule_set, shortlist, options)
    assert stated.method == "cross-validation" and stated.low < 0.5 < stated.high


def test_a_database_expects_what_a_frame_does_from_a_shortlist(monkeypatch, tmp_path):
    frame, path = wide(30, 2), tmp_path / "store.duckdb"
    with duckdb.connect(path) as connection:
        connection.from_df(frame).create("wide")
    monkeypatch.setattr(estimate, "MANY_CELLS", 0)
    for module in (estimate, auto):
        monkeypatch.setattr(module, "WIDE", 30)
    monkeypatch.setattr("rulegen.learning.estimate", estimate.estimate)  # conftest skips it here
    shortlists = []
    monkeypatch.setattr(
        estimate, "shortlisted", lambda *given: shortlists.append(given[1]) or shortlisted(*given)
    )
    stored = rulegen.learn(f"duckdb:///{path}", table="wide")
    assert stored._rule_set.expected == rulegen.learn(frame)._rule_set.expected
    assert len(shortlists) == 2 and shortlists[0] == shortlists[1]
