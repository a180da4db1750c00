"""What a person decided holds through later edits and refreshes, and no more than that."""

import json

import pytest
from helpers import save

import rulegen

BODIES = pytest.mark.parametrize("simplify", [False, True])


def people(label, age="age"):
    cells = [(years, region) for years in range(18, 80) for region in "nsew"] * 2
    return [{age: years, "region": region, "y": label(years, region)} for years, region in cells]


def usual(age, region):
    return "ok" if age > 40 and region in "ns" else "no"


def drifted(age, region):
    return "ok" if (age > 40 and region in "ns") or (age < 30 and region == "e") else "no"


def rates(**percent):
    return [
        {"g": g, "y": "bad" if j % 100 < percent[g] else "good"}
        for g in percent
        for j in range(500)
    ]


def again(model):
    model.save("rules.json")
    return rulegen.load("rules.json")


def answers(model, *cells):
    return again(model).predict([{"age": age, "region": region} for age, region in cells])


@pytest.mark.parametrize("name", ["added_sugar", "answered no before"])
def test_a_columns_name_is_no_edit(name):
    rows = [
        {name: x, "y": "bad" if j < (9 if x > 40 else 1) else "good"}
        for x in range(80)
        for j in range(10)
    ]
    new = again(rulegen.learn(rows, positive="bad").edit(rows, move=f"{name}=40:45"))
    assert [rule.rows for rule in new.rules] == [460, 340]
    assert name in new.emit("tree")
    assert [rule.then for rule in new.edit(cutoff=0.05).rules] == ["bad", "bad"]


@BODIES
def test_the_rows_of_a_move_keep_their_answer_and_the_others_are_refreshed(simplify):
    old = again(rulegen.learn(people(usual), simplify=simplify).edit(move="age=40:50"))
    new = old.refresh(people(drifted))
    assert answers(new, (45, "n"), (55, "n"), (20, "e")) == ["no", "ok", "ok"]
    everybody = new.refresh(people(lambda age, region: "ok" if age > 19 else "no"))
    assert answers(everybody, (45, "n"), (35, "n"), (70, "w")) == ["no", "ok", "ok"]
    assert "keeps the answer of an edit" in again(everybody).emit()


def test_a_move_that_changes_no_row_adds_no_rule_and_freezes_none():
    old = rulegen.learn(people(usual), split_first="age").edit(move="age=40:40.5")
    new = old.refresh(rows := people(lambda age, region: "ok" if region == "e" else "no"))
    assert new.predict(rows) == [row["y"] for row in rows]
    assert all(rule.when.startswith(("age ≤ 40.5", "age > 40.5")) for rule in new.rules)


@BODIES
@pytest.mark.parametrize(
    "label", [lambda age, region: age > 60, lambda age, region: age < 25, lambda *_: False]
)
def test_a_rule_with_a_persons_answer_is_not_regrown(simplify, label):
    old = rulegen.learn(people(usual), simplify=simplify)
    [rule] = (own for own in old.rules if own.then == "ok")
    old = old.edit(answer={rule.id: "no"})
    new = old.refresh(people(lambda *cells: "no" if label(*cells) else "ok"))
    assert new.explain([{"age": 70, "region": "n"}])[0][:3] == (rule.id, rule.when, "no")
    assert not any("keeps the answer" in own.edited for own in new.rules)


@BODIES
def test_a_cutoff_is_a_setting_that_gives_way_to_a_persons_answer(simplify):
    model = rulegen.learn(rates(a=5, b=60, c=90), positive="bad", simplify=simplify)
    groups = [{"g": g} for g in "abc"]
    answered = model.edit(answer={model.explain(groups)[2].id: "good"})
    assert again(answered).edit(cutoff=0.01).predict(groups) == ["bad", "bad", "good"]
    high = again(model.edit(cutoff=0.8))
    assert high.predict(groups) == ["good", "good", "bad"]
    assert high.refresh(rates(a=5, b=97, c=90)).predict(groups) == ["good", "bad", "bad"]


@BODIES
def test_added_rules_come_before_the_referral_and_stray_rows_do_not_end_it(simplify):
    old = rulegen.learn(people(usual), simplify=simplify, on_unknown="refer")
    strays = [{"age": 50, "region": "typo", "y": "ok"}, {"age": None, "region": "n", "y": "no"}]
    new = old.edit(add="region = zz -> ok").refresh(people(drifted) + strays)
    cells = (50, "zz"), (50, "typo"), (None, "n"), (20, "e")
    assert answers(new, *cells) == ["ok", "refer", "refer", "ok"]


@BODIES
def test_an_answer_for_unknown_values_can_be_typed_into_the_file(simplify):
    model = rulegen.learn(people(usual), simplify=simplify)
    typed = rulegen.load(
        save("typed.json", json.loads(model.emit("json")) | {"on_unknown": "refer"})
    )
    assert answers(typed, (50, "typo"), (50, "n")) == ["refer", "ok"]
    assert typed.fingerprint == model.edit(on_unknown="refer").fingerprint


def test_an_old_answer_for_unknown_values_stays_as_an_action():
    model = rulegen.learn(people(usual), on_unknown="refer").edit(add="age < 20 -> refer")
    model.edit(on_unknown="review").save("rules.json")
    assert answers(rulegen.load("rules.json"), (19, "n"), (None, "n")) == ["refer", "review"]


def test_a_chance_reversal_does_not_switch_off_the_direction():
    rows = [{"x": x, "y": "bad" if j < x // 10 else "good"} for x in range(100) for j in range(10)]
    model = rulegen.learn(rows, positive="bad", increasing="x").edit(
        rows, add="97 < x <= 98 -> bad"
    )
    model = model.recount([row | {"y": "good"} if row["x"] == 98 else row for row in rows])
    assert "does not hold" in model.emit()
    with pytest.raises(rulegen.RulegenError, match="After this edit"):
        model.edit(add="x > 98 -> good")


def test_a_gap_that_was_made_by_hand_stays():
    saved = json.loads(rulegen.learn(people(usual)).emit("json"))
    [rule] = (own for own in saved["rules"] if own["then"] == "ok")
    next(test for test in rule["when"] if test["column"] == "age")["above"] = 50
    new = rulegen.load(save("edited.json", saved))
    wanted = answers(new, (45, "n"), (55, "n"))
    assert (
        answers(
            new.refresh(people(lambda age, region: "no" if age > 50 else "ok")),
            (45, "n"),
            (55, "n"),
        )
        == wanted
    )


@BODIES
def test_only_a_tree_still_refers_rows_when_their_column_no_longer_matters(simplify):
    old = rulegen.learn(
        people(lambda age, region: "ok" if region in "ns" else "no"),
        simplify=simplify,
        on_unknown="refer",
    )
    rows = people(lambda age, region: "ok" if age > 40 else "no")
    new = old.refresh(rows + [row | {"region": "new"} for row in rows[::9]])
    assert answers(new, (50, "e"), (30, "n")) == ["ok", "no"]
    assert answers(new, (50, "new")) == ["ok" if simplify else "refer"]
    assert ("region" in new._rule_set.tests) != simplify
