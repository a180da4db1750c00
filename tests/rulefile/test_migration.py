"""Versions 1 and 2 kept edits as sentences, and a rule's role in its id."""

import json

import pytest
from helpers import save

import rulegen
from rulegen.model.history.edits import Move
from rulegen.model.history.events import ChangedByHand
from rulegen.model.rules.rule import Role

NAME = "added; answered x before"
ROWS = [{NAME: x, "y": "bad" if x > 40 else "good"} for x in range(80)] * 2


def as_version_2(model, **edited):
    saved = json.loads(model.emit("json")) | {"version": 2}
    for key in ("decided", "baseline", "changes", "last_node_id"):
        saved.pop(key, None)
    saved["options"]["last_id"] = saved.pop("last_id")
    saved["options"]["seen"] = {c["name"]: c.pop("seen") for c in saved["columns"]}
    for rule in saved["rules"] + saved["fallbacks"]:
        for key in ("role", "moved", "overruled"):
            rule.pop(key, None)
        rule.update({"edited": edited[rule["id"]]} if rule["id"] in edited else {})
    return rulegen.load(save("old.json", saved))


@pytest.mark.parametrize("simplify", [False, True])
def test_sentences_become_records(simplify):
    model = rulegen.learn(ROWS, simplify=simplify, on_unknown="refer")
    model = model.edit(ROWS, move=f"{NAME}=40:50", add=f'"{NAME}" < 5 -> bad')
    old = as_version_2(model)
    assert old._rule_set.all_rules == model._rule_set.all_rules
    assert any(
        old._rule_set.history.moves(rule) == [Move(NAME, 40, 50)] for rule in old._rule_set.rules
    )
    assert (old._rule_set.fallbacks[-1].role is Role.DEFAULT) == simplify
    everybody = [row | {"y": "bad" if row[NAME] > 10 else "good"} for row in ROWS]
    assert old.refresh(everybody).predict([{NAME: 45}, {NAME: 30}]) == ["good", "bad"]


def test_only_a_persons_answer_is_a_decision():
    model = rulegen.learn(ROWS, positive="bad")
    said = {
        "R1": "answered bad before the cutoff of 20.0%",
        "R2": "answered good before",
        "F1": "Odd",
    }
    old = as_version_2(model, **said)._rule_set
    by_hand = {event.id for event in old.history.find(ChangedByHand)}
    assert [(old.history.overruled(rule), rule.id in by_hand) for rule in old.all_rules] == [
        (None, False),
        ("good", False),
        (None, True),
    ]
