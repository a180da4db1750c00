"""Splits with several cuts, groups and blanks, at any node, against plain recounts."""

import json
import logging
import math
import random
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain, product
from pathlib import Path

import pytest
import servers
from helpers import examples, in_node, module
from hypothesis import given
from hypothesis import strategies as st
from pmml_engines import ENGINES, in_engine

import rulegen
from rulegen.model.columns.column import Column, Seen
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import just_below
from rulegen.model.rules.tree import NodeSpec, is_partition
from rulegen.options import ReadOptions
from rulegen.revise.candidates import candidates
from rulegen.revise.distribution import distribution, split_branches
from rulegen.revise.rows import in_memory, with_columns_of
from rulegen.revise.split_text import read_cut, read_split, split_text
from rulegen.scoring.inputs import read_for

HOMES = ["own", "rent", "a,b", "a|b", 'say "x"', "missing", None]
SIZES = ["s", "m", "l", "xl"]


def applicants(seed, count=600):
    pick, rows = random.Random(seed), []
    for _ in range(count):
        debt, home = pick.randrange(60), pick.choice(HOMES)
        risk = debt / 100 + 0.3 * (home == "rent")
        rows.append(
            {
                "debt": debt if pick.random() > 0.15 else None,
                "home": home,
                "size": pick.choice(SIZES),
                "day": str(date(2024, 1, 1) + timedelta(pick.randrange(400))),
                "active": pick.choice([True, False, None]),
                "loss": round(100 * risk + pick.gauss(0, 9), 2),
                "bad": "yes" if pick.random() < risk else "no",
            }
        )
    return rows


ROWS, LATER = applicants(0), applicants(1, 300)


def stump(**options):
    usual = {"target": "bad", "ignore": "loss", "order": {"size": SIZES}, "max_rules": 1}
    return rulegen.learn(ROWS, no_estimate=True, **usual | options)


def prepared(model, *tables):
    rule_set, reading = model._rule_set, ReadOptions()
    raws = [read_for(rule_set, rows, reading) for rows in tables]
    rule_set = with_columns_of(rule_set, raws[0], reading, raws[0].names)
    return rule_set, *(in_memory(rule_set, raw, reading, rule_set.columns) for raw in raws)


def rows_of(column, *groups, rows=ROWS):
    return [sum(row[column] in group for row in rows) for group in groups]


def sizes(model):
    return [rule.rows for rule in model.rules]


def node_ids(model):
    return [node["id"] for node in json.loads(model.emit("json"))["tree"]]


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("debt:45,20,30,missing", [range(21), range(21, 31), range(31, 46), range(46, 60), [None]]),
        ("debt:<20,missing", [range(20), range(20, 60), [None]]),
        ("debt:missing", [range(60), [None]]),
        ("home:own,rent|missing", [HOMES[:2], HOMES[2:6], [None]]),
        ("home:own,missing|rent", [["own", None], ["rent"], HOMES[2:6]]),
        (
            'home:"a,b",\'a|b\'|"missing"|missing',
            [HOMES[2:4], ["missing"], HOMES[:2] + HOMES[4:5], [None]],
        ),
        ("size:l|s", [["s"], ["m", "l"], ["xl"]]),
        ("active:true|false|missing", [[True], [False], [None]]),
    ],
)
def test_each_branch_has_the_rows_that_its_text_names(text, groups):
    model = stump().edit(ROWS, split=f"R1={text}")
    assert sizes(model) == rows_of(text.partition(":")[0], *groups)
    model.save("rules.json")
    loaded = rulegen.load("rules.json")
    assert loaded._rule_set.tree and loaded.records() == model.records()


def test_dates_and_derived_values_take_several_cuts_and_groups():
    by_day = stump().edit(ROWS, split="R1=day:2024-03-31,<2024-07-01")
    counts = Counter((row["day"] > "2024-03-31") + (row["day"] >= "2024-07-01") for row in ROWS)
    assert sizes(by_day) == [counts[0], counts[1], counts[2]]
    by_weekday = stump().edit(ROWS, split="R1=weekday(day):saturday,Sun|Mon")
    days = Counter(date.fromisoformat(row["day"]).weekday() for row in ROWS)
    assert sizes(by_weekday)[:2] == [days[5] + days[6], days[0]]


@pytest.mark.parametrize("category", HOMES[2:6])
def test_a_text_that_is_just_a_category_means_that_category(category):
    model = stump().edit(ROWS, split=f"R1=home:{category}")
    assert model._rule_set.rules[0].when[0].values == (category,)


CATEGORIES = st.sampled_from(["a", "b", "a,b", "a|b", "missing", "Missing", '"a"', "a|", "'b'"])
CATEGORIES |= st.text("ab,|\"'\\n \n:א", min_size=1, max_size=4)


@examples(300)
@given(st.lists(CATEGORIES, min_size=1, max_size=6, unique=True), st.randoms(), st.booleans())
def test_groups_read_back_exactly(known, pick, missing_apart):
    groups = [[], [], []]
    for value in known if missing_apart else [*known, None]:
        pick.choice(groups).append(value)
    groups = [group for group in groups[: pick.choice([1, 2, 3])] if group and group != [None]]
    groups = groups or [known[:1]]
    column = Column("c", "nominal", seen=Seen(tuple(known), True))
    text = split_text(column, groups, missing_apart).removeprefix("c:").strip()
    asked = read_split(column, text, known)
    read = [{*test.values, *[None] * test.missing} for test in asked.tests]
    assert (read, asked.missing_apart) == (list(map(set, groups)), missing_apart)


@examples(100)
@given(st.sets(st.floats(allow_nan=False, allow_infinity=False) | st.just(just_below(18.0))))
def test_cuts_read_back_exactly(cuts):
    column = Column("c", "numeric")
    asked = read_split(column, split_text(column, list(cuts), True).removeprefix("c:"), [])
    assert [test.up_to for test in asked.tests[:-1]] == sorted(cuts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R1=debt:1,000", "without commas"),
        ("R1=debt:20,20.5,40", "no rows to learn from where 20 < debt ≤ 20.5. Move those cuts"),
        ("R1=debt:20,90", "Use a cut below the largest value"),
        ("R1=debt:20,x", "'x' is not a threshold"),
        ("R1=day:2024-05-01,missing", "day is missing"),
        ("R1=home:own|own,rent", "in two groups"),
        ("R1=home:own||rent", "left out"),
        ("R1=home:own|rnet", "Closest match: 'rent'"),
        ("R1=size:s,l|m", "has an order"),
        ("N7=debt", "no node 'N7'. The tree is the single rule R1"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(text, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        stump().edit(ROWS, split=text)


@pytest.mark.parametrize(
    ("ranges", "is_sound"),
    [
        ([(None, 1), (1, 2), (2, None)], True),
        ([(1, None), (None, 1)], True),
        ([(None, 1), (2, None)], False),
        ([(None, 2), (1, 2), (2, None)], False),
        ([(None, 1), (1, 2)], False),
        ([(None, 1), (1, None), (1, None)], False),
    ],
)
def test_ranges_are_a_partition_only_without_gaps_and_overlaps(ranges, is_sound):
    specs = [NodeSpec(1, Condition("x", above=low, up_to=high), "") for low, high in ranges]
    assert is_partition([NodeSpec(0, None, ""), *specs]) == is_sound


@pytest.fixture
def steered():
    """N1 has four branches. Under the first stands N2, and under the second N3."""
    model = stump(positive="yes").edit(ROWS, split="R1=debt:20,40,missing")
    first, second, *_ = (rule.id for rule in model.rules)
    return model.edit(ROWS, split=[f"{first}=home:own|rent|missing", f"{second}=loss:20,35"])


ON_EVERY_BRANCH = [
    {"debt": debt, "home": home, "loss": loss}
    for debt in (20, 20.5, 40, 41, None)
    for home in ("own", "rent", "a|b", "new", None)
    for loss in (20, 35, 36, None)
]


def test_python_javascript_and_sql_run_a_tree_of_many_branches(steered):
    kinds, rows = {"debt": "numeric", "home": "nominal", "loss": "numeric"}, ON_EVERY_BRANCH
    wanted = [rule.id for rule in steered.explain(rows)]
    assert {rule.id for rule in steered.rules} < set(wanted)
    python = module(steered.emit("python"))
    assert [python.explain(row).id for row in rows] == wanted
    assert [key for key, _ in in_node([steered.emit("javascript")], [rows])[0]] == wanted
    engine = servers.Sqlite(Path("rows.sqlite"))
    engine.load(kinds, rows)
    select = steered.emit("sql", dialect="sqlite", select="t").rstrip().rstrip(";")
    assert [
        key for (key,) in engine.run(f"SELECT rule_id FROM (\n{select}\n) ORDER BY n")
    ] == wanted


def test_pmml_runs_a_tree_of_many_branches(steered):
    wanted = [rule.id for rule in steered.explain(ON_EVERY_BRANCH)]
    [answers] = in_engine(ENGINES[0], [steered.emit("pmml")], [ON_EVERY_BRANCH])
    assert [answer["rule_id"] for answer in answers] == wanted


def test_a_middle_cut_can_be_moved_compared_and_refreshed(steered):
    moved = steered.edit(ROWS, move="debt=40:45")
    assert sizes(moved)[-2:] == rows_of("debt", range(46, 60), [None])
    assert "45" in str(steered.diff(moved, ROWS))
    refreshed = moved.refresh(LATER)._rule_set.tree.nodes[0]
    assert [child.test.up_to for child in refreshed.children] == [20, 45, None, None]


def test_an_inner_node_is_replaced_with_a_note_of_what_is_lost(steered, caplog):
    first, second, *_ = (rule.id for rule in steered.rules)
    edited = steered.edit(name=f"{first}=Owners", answer=f"{second}=review")
    for edit in ({"split": "N2=size:m"}, {"merge": "n2"}, {"grow": "N1"}):
        caplog.clear()
        with caplog.at_level(logging.INFO, "rulegen"):
            new = edited.edit(ROWS, **edit)
        assert f"removes {first} (named 'Owners'), {second} (answered" in caplog.text
        assert new.records() == new.recount(ROWS).records()
        assert "grow" in edit or new.rules[-5:] == edited.recount(ROWS).rules[-5:]
    assert node_ids(edited.edit(ROWS, split="N2=size:m"))[:2] == ["N1", "N2"]


def test_a_list_of_rules_is_one_merge_and_a_list_of_nodes_is_several(steered):
    first, second, *_ = (rule.id for rule in steered.rules)
    assert steered.edit(merge=[first, second]).fingerprint == steered.edit(merge="N2").fingerprint
    assert len(steered.edit(merge=["N2", "N3"]).rules) == 4


def test_stated_constraints_hold_at_inner_nodes():
    model = stump(split_first="size", max_rules=2, positive="yes", increasing="debt")
    assert [candidate["column"] for candidate in model.gains(ROWS, "N1")] == ["size"]
    for edit in ({"split": "N1=debt:20"}, {"merge": "N1"}):
        with pytest.raises(rulegen.RulegenError, match="would undo"):
            model.edit(ROWS, **edit)
    assert model.edit(ROWS, grow="N1")._rule_set.tree.nodes[0].column == "size"


def test_a_direction_keeps_splits_of_a_middle_range_between_its_neighbours():
    def best_column(**options):
        model = stump(positive="yes", **options).edit(ROWS, split="R1=debt:20,40,missing")
        low, middle, high, _ = model.rules
        best = model.gains(ROWS, middle.id)[0]
        rates = [rule.rate for rule in model.edit(ROWS, split=best["split"]).rules[1:3]]
        return best["column"], low.rate <= min(rates) and max(rates) <= high.rate

    assert best_column() == ("home", False)
    assert best_column(increasing="debt")[1]


def impurity(rows, target):
    values = [row[target] for row in rows]
    if target == "bad":
        return -sum(n * math.log2(n / len(values)) for n in Counter(values).values())
    return sum((value - sum(values) / len(values)) ** 2 for value in values)


@pytest.mark.parametrize("options", [{}, {"positive": "yes"}, {"target": "loss", "ignore": "bad"}])
@pytest.mark.parametrize("at", ["N1", "R2"])
def test_candidates_have_the_figures_of_the_splits_that_they_name(options, at):
    target = options.get("target", "bad")
    model = stump(**options).edit(ROWS, split="R1=size:m")
    at = model.rules[0].id if at == "R2" else at
    model = model.edit(ROWS, add=f"debt > 57 -> {model.rules[0].then}")
    offered = candidates(*prepared(model, ROWS, LATER), at)
    assert {offered[0]["column"], offered[1]["column"]} == {"debt", "home"}
    assert options.get("ignore", "loss") not in [candidate["column"] for candidate in offered]
    for candidate in offered:
        split = model.edit(ROWS, split=candidate["split"])
        assert (
            split.fingerprint == model.edit(ROWS, split=f"{at}={candidate['column']}").fingerprint
        )
        place = node_ids(model).index(at)
        new_ids = [child.id for child in split._rule_set.tree.nodes[place].children]
        by_side = []
        for prefix, rows in (("", ROWS), ("holdout_", LATER)):
            fired = [rule.id for rule in split.explain(rows)]
            parts = [[row for row, key in zip(rows, fired) if key == new] for new in new_ids]
            assert [branch[f"{prefix}rows"] for branch in candidate["branches"]] == [
                *map(len, parts)
            ]
            by_side.append(parts)
        training, holdout = by_side
        before, held_before = (impurity(list(chain(*parts)), target) for parts in by_side)
        gain = 1 - sum(impurity(part, target) for part in training) / before
        assert candidate["gain"] == pytest.approx(gain, abs=1e-6)
        if target == "loss":
            rows = list(chain(*holdout))
            loss = sum((row[target] - then) ** 2 for row, then in zip(rows, split.predict(rows)))
        else:
            loss = sum(map(log_loss, training, holdout))
        assert candidate["holdout_gain"] == pytest.approx(1 - loss / held_before, abs=1e-6)


def log_loss(training, holdout):
    counts = Counter(row["bad"] for row in training)
    return -sum(math.log2((counts[row["bad"]] + 0.5) / (len(training) + 1)) for row in holdout)


def test_a_reversed_effect_loses_on_the_holdout_and_few_cases_say_nothing():
    def debt_gain(holdout):
        offered = candidates(*prepared(stump(), ROWS, holdout), "R1")
        return next(each["holdout_gain"] for each in offered if each["column"] == "debt")

    reversed_rows = [row | {"debt": row["debt"] and 60 - row["debt"]} for row in LATER]
    assert debt_gain(reversed_rows) < 0 < debt_gain(LATER)
    one_case = [row | {"bad": "no" if j else "yes"} for j, row in enumerate(LATER)]
    assert debt_gain(LATER[:24]) is None and debt_gain(one_case) is None


@pytest.mark.parametrize("target", ["bad", "loss"])
@pytest.mark.parametrize("count", [40, 300])
def test_columns_of_noise_are_seldom_beyond_chance(target, count):
    pick, passed = random.Random(count), []
    for seed in range(4):
        rows = [{target: row[target]} for row in applicants(seed, count)]
        for row, j in product(rows, range(25)):
            row |= {f"n{j}": pick.randrange(30), f"c{j}": pick.choice("abcdef"[: 2 + j % 5])}
        model = rulegen.learn(rows, target, max_rules=1, no_estimate=True)
        passed += [candidate["beyond_chance"] for candidate in model.gains(rows, "R1")]
    assert len(passed) > 150 and sum(passed) <= 0.05 * len(passed)


def test_one_typed_cut_may_have_commas_between_its_thousands():
    column = Column("c", "numeric")
    assert [read_cut(column, text) for text in ("1,500", "<1,500")] == [1500, just_below(1500.0)]
    with pytest.raises(rulegen.RulegenError, match="Leave out the comma"):
        read_cut(column, "1,5")


def test_columns_that_were_set_aside_are_offered_unless_they_name_rows_or_people():
    rows = [row | {"id": j, "email": f"p{j % 9}@example.com"} for j, row in enumerate(ROWS)]
    model = rulegen.learn(rows, target="bad", only="size", ignore="lo*", max_rules=1)
    offered = candidates(*prepared(model, rows), None, "R1")
    assert {each["column"] for each in offered} == {"size", "debt", "home", "day", "active"}


@pytest.mark.parametrize("column", ["debt", "loss", "day", "home", "size", "active"])
def test_a_distribution_counts_each_bin_and_the_blanks(column):
    model = stump().edit(ROWS, split="R1=size:m")
    spread = distribution(*prepared(model, ROWS, LATER), model.rules[0].id, column)
    tests = [each.test for each in (*spread.bins, spread.blanks)]
    if spread.column.is_ordered:
        assert 18 <= len(spread.bins) <= 46
        tests[0], tests[-2] = replace(tests[0], above=None), replace(tests[-2], up_to=None)
    for side, rows in (("training", ROWS), ("holdout", LATER)):
        cells = [row[column] for row in rows if row["size"] in ("s", "m")]
        counts = [getattr(each, side).rows for each in (*spread.bins, spread.blanks)]
        assert counts == [sum(map(test.passes, cells)) for test in tests]
        assert sum(counts) == len(cells)


def test_a_preview_has_the_branches_of_the_edit():
    model, text = stump(), "R1=debt:10,30,50"
    branches, split = (
        split_branches(*prepared(model, ROWS, LATER), text),
        model.edit(ROWS, split=text),
    )
    assert [branch.training.rows for branch in branches] == sizes(split)
    assert [branch.holdout.rows for branch in branches] == sizes(split.recount(LATER))
