"""A split on the column that a node already tests keeps what stands below it."""

import logging

import pytest
from test_manual_splits import ROWS, rows_of, sizes, stump

import rulegen


def ids(model):
    return [rule.id for rule in model.rules]


@pytest.fixture
def steered():
    """N1 cuts debt at 20 and 40. Below it, N2 groups homes, and N3 cuts debt at 25 and 30."""
    model = stump(positive="yes").edit(ROWS, split="R1=debt:20,40,missing")
    low, middle, *_ = ids(model)
    model = model.edit(ROWS, split=[f"{low}=home:own", f"{middle}=debt:25,30"])
    owners, others, *_ = ids(model)
    return model.edit(name=f"{owners}=Owners", note=f"{owners}=Safe", answer=f"{others}=review")


def test_a_moved_cut_keeps_every_rule_with_its_name_note_and_given_answer(steered, caplog):
    with caplog.at_level(logging.INFO, "rulegen"):
        new = steered.edit(ROWS, split="N1=debt:22,40,missing")
    assert ids(new) == ids(steered) and "remove" not in caplog.text and "prune" not in caplog.text
    assert (new.rules[0].name, new.rules[0].note, new.rules[1].then) == ("Owners", "Safe", "review")
    assert [sum(sizes(new)[:2]), sizes(new)[2]] == rows_of("debt", range(23), range(23, 26))
    assert new.rules[3:] == steered.recount(ROWS).rules[3:]


def test_the_sides_of_a_cut_keep_their_places_however_far_it_moves():
    model = stump().edit(ROWS, split="R1=debt:5,missing")
    assert ids(model.edit(ROWS, split="N1=debt:55,missing")) == ids(model)


def test_an_added_cut_leaves_the_subtree_with_the_larger_part(steered):
    new = steered.edit(ROWS, split="N1=debt:3,20,40,missing")
    assert ids(new)[1:] == ids(steered) and ids(new)[0] not in ids(steered)


@pytest.mark.parametrize(
    ("cuts", "lost", "ranges"),
    [
        ("27,40", [2], [range(28, 31), range(31, 41), range(41, 60)]),
        ("20,28", [4], [range(21, 26), range(26, 29), range(29, 60)]),
        ("32,40", [2, 3], [range(33, 41), range(41, 60)]),
    ],
)
def test_rules_that_nothing_reaches_are_pruned_with_a_note(steered, caplog, cuts, lost, ranges):
    with caplog.at_level(logging.INFO, "rulegen"):
        new = steered.edit(ROWS, split=f"N1=debt:{cuts},missing")
    gone = [ids(steered)[j] for j in lost]
    assert ids(new) == [key for key in ids(steered) if key not in gone]
    assert f"leave no rows for {', '.join(map(repr, gone))}" in caplog.text
    assert sizes(new)[2:-1] == rows_of("debt", *ranges)
    new.save("rules.json")
    assert rulegen.load("rules.json")._rule_set.tree and "split into" not in new.changes


def test_regrouping_follows_the_rows_and_points_out_those_without_a_branch(caplog):
    model = stump().edit(ROWS, split="R1=home:own,rent")
    model = model.edit(ROWS, split=f"{ids(model)[0]}=home:own|rent")
    own, rent, others = ids(model)
    with caplog.at_level(logging.INFO, "rulegen"):
        new = model.edit(ROWS, split="N1=home:'a|b',\"missing\",'say \"x\"'|own,rent,'a,b'")
    assert ids(new) == [others, own, rent] and "N2 has no branch for" in caplog.text


def test_means_follow_their_new_rows():
    model = stump(target="loss", ignore="bad").edit(ROWS, split="R1=debt:20,missing")
    new = model.edit(ROWS, split="N1=debt:45,missing")
    afresh = stump(target="loss", ignore="bad").edit(ROWS, split="R1=debt:45,missing")
    assert (ids(new), new.fingerprint) == (ids(model), afresh.fingerprint)


def test_an_adjustment_that_breaks_a_direction_is_refused():
    model = stump(positive="yes", increasing="debt").edit(ROWS, split="R1=debt:20,missing")
    model = model.edit(answer=f"{ids(model)[0]}=yes")
    with pytest.raises(rulegen.RulegenError, match="After this edit"):
        model.edit(ROWS, split="N1=debt:15,20,missing")
