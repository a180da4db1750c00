"""Rows that belong together are one piece of evidence."""

import random

import numpy as np
import pytest
from helpers import on, table_of

import rulegen
from rulegen.db.survey import survey
from rulegen.db.table import open_table
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import screen
from rulegen.options import ColumnOptions, DatabaseOptions, LearnOptions, ReadOptions
from rulegen.revise.rows import new_rows
from rulegen.table import partition

WAYS = [{}, {"simplify": True}, {"positive": "held"}, {"outcome": "quantity"}]
KINDS = {"order": "numeric", "day": "date", "freight": "numeric", "street": "nominal"}
KINDS |= {"items": "numeric", "y": "nominal"}


def order_lines(seed=0, dear=0.2, labels=("shipped", "held")):
    """Each order's outcome is drawn once. `dear` is the chance of "held" above a freight of 60."""
    pick, rows = random.Random(seed), []
    for number in range(300):
        freight = round(pick.uniform(5, 90), 2)
        order = {
            "order": 20_000 + number,
            "day": f"2023-{1 + number // 25:02}-{1 + number % 25:02}",
            "freight": freight,
            "street": f"S{pick.randrange(40)}",
        }
        label = labels[pick.random() < (dear if freight > 60 else 0.2)]
        rows += [order | {"items": pick.randrange(50), "y": label} for _ in range(9)]
    return rows


def lines_for(way, **given):
    return order_lines(**given, labels=(0, 1) if "outcome" in way else ("shipped", "held"))


def assert_groups_stay_whole(table):
    for training, test in partition.fold_rows(table, 5):
        assert not set(table.keys["group"][training]) & set(table.keys["group"][test])
    assert len(set(table.keys["group"])) == 300


@pytest.mark.parametrize("group", [None, "order"])
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_orders_are_not_memorised_through_other_columns(way, group):
    assert len(rulegen.learn(lines_for(way), group=group, **way).rules) <= 2


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_what_holds_across_orders_is_learned(way):
    model = rulegen.learn(lines_for(way, dear=0.9), **way)
    assert set(model._rule_set.tests) == {"freight"}


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_repeating_each_row_does_not_narrow_an_interval(way):
    def interval(rows):
        rule_set = rulegen.learn(rows, max_depth=0, **way)._rule_set
        figures = rule_set.figures(rule_set.all_rules[0])
        return figures.get("accuracy_low") or figures["mean_low"]

    rows = lines_for(way)
    assert interval(rows) == pytest.approx(interval(rows[::9]))


def test_a_few_large_groups_do_not_hide_what_varies_within_them():
    pick, rows = random.Random(0), []
    for clinic in range(8):
        usual = 0.05 + 0.08 * clinic
        for dose in (pick.randrange(100) for _ in range(400)):
            ill = pick.random() < usual + 0.2 * (dose >= 50)
            rows.append({"clinic": clinic, "beds": clinic * 5 % 8, "dose": dose, "ill": ill})
    rule_set = rulegen.learn(rows, group="clinic", positive=True)._rule_set
    assert rule_set.outcome.design_effect > 40
    assert set(rule_set.tests) == {"dose"}


def test_a_found_group_sets_the_folds():
    assert_groups_stay_whole(
        screen(MemoryDataset(table_of(order_lines())), LearnOptions()).sample()
    )


def test_a_row_without_a_group_stands_alone():
    rows = order_lines()
    rows += [row | {"order": None} for row in rows[:20]]
    table = screen(MemoryDataset(table_of(rows)), LearnOptions()).sample()
    assert len(set(table.keys["group"])) == 320


def test_a_refresh_follows_groups_and_time():
    rule_set = rulegen.learn(order_lines(), time="day")._rule_set
    with new_rows(rule_set, order_lines(1), ReadOptions(), DatabaseOptions()) as rows:
        table = rows.dataset.sample()
    assert_groups_stay_whole(table)
    for training, test in partition.fold_rows(table, 5):
        assert training.max() < test.min()


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_new_orders_of_the_same_kind_are_no_drift(way):
    old = rulegen.learn(lines_for(way, dear=0.9), **way)
    for seed in (1, 2, 3):
        new = old.refresh(lines_for(way, dear=0.9, seed=seed))
        assert not new._rule_set.history.changes.drifted


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_refresh_learns_a_real_change_and_no_orders(way):
    new = rulegen.learn(lines_for(way), **way).refresh(lines_for(way, seed=1, dear=0.95))
    assert set(new._rule_set.tests) == {"freight"}


def test_a_refresh_goes_on_without_the_group_column(caplog):
    rows = [{k: v for k, v in row.items() if k != "order"} for row in order_lines(1)]
    rulegen.learn(order_lines()).refresh(rows)
    assert "has no column 'order'" in caplog.text


@on("duckdb", "postgres")
@pytest.mark.parametrize("given", [{}, {"group": "order"}, {"time": "day"}], ids=str)
def test_a_database_finds_the_same_groups_and_rules(engine, given):
    engine.load(KINDS, rows := order_lines(dear=0.7))
    stored = rulegen.learn(engine.url, table="t", ignore="n", target="y", **given)
    in_memory = rulegen.learn(rows, target="y", **given)
    assert stored._rule_set.outcome == in_memory._rule_set.outcome
    assert [rule.when for rule in stored.rules] == [rule.when for rule in in_memory.rules]
    engine.load(KINDS, rows := order_lines(1, dear=0.1))
    refreshed = stored.refresh(engine.url, table="t"), in_memory.refresh(rows)
    assert len({tuple(str(rule.when) for rule in model.rules) for model in refreshed}) == 1


@on("duckdb", "postgres")
def test_the_samples_of_a_database_carry_groups_and_times(engine):
    engine.load(KINDS, order_lines())
    columns = ColumnOptions.of({"target": "y", "group": "order", "time": "day"})
    with open_table(engine.url, DatabaseOptions.of({"table": "t"})) as stored:
        dataset = survey(stored, columns, ReadOptions(), LearnOptions())
        samples = dataset.sample(), dataset.class_sample([1, 1])
    for table in samples:
        assert_groups_stay_whole(table)
        days = np.array(table.feature["day"].cells())
        for training, test in partition.fold_rows(table, 5):
            assert max(days[training]) < min(days[test])
