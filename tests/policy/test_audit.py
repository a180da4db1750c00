"""What an imported policy does, what can go, and what it misses."""

import random

import pytest
from helpers import save
from tables import payments

import rulegen
from rulegen.cli.spelling import CommandLine
from rulegen.interface import speaking
from rulegen.learner.counting import audit_by_queries
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.options import ReadOptions
from rulegen.revise.rows import in_memory
from rulegen.scoring.inputs import read_for

ROWS = payments(2000)


def policy(*whens, default="pass", rows=ROWS, **given):
    arms = " ".join(f"WHEN {test} THEN {then!r}" for test, then in whens)
    return rulegen.load(save("policy.sql", f"CASE {arms} ELSE {default!r} END"), rows, **given)


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_are_those_of_a_recount_and_spare_rules_can_go_together(seed):
    pick = random.Random(seed)
    tests = ["amount > 50", "amount > 200", "shop = 'fuel'", "last_hour > 1", "channel = 'web'"]
    whens = [(pick.choice(tests), pick.choice(["review", "pass"])) for _ in range(7)]
    model = policy(*whens)
    answers, report = model.predict(ROWS), model.evaluate(ROWS).figures
    for when, rule in zip(whens, report["rules"]):
        without = model.edit(drop=rule["id"]).predict(ROWS)
        assert rule["changed_if_dropped"] == sum(a != b for a, b in zip(answers, without))
        assert rule["matches"] == policy(when).rules[0].rows
    rule_set, reading = model._rule_set, ReadOptions()
    spare = [rule.id for rule in rule_set.rules if rule_set.audit(rule).spare]
    assert model.edit(drop=spare).predict(ROWS) == answers
    rows = in_memory(rule_set, read_for(rule_set, ROWS, reading), reading, rule_set.used)
    assert isinstance(rows.dataset, MemoryDataset)
    assert audit_by_queries(rule_set, rows.dataset) == [
        rule_set.audit(rule) for rule in rule_set.rules
    ]


def test_findings_are_said_in_words():
    tests = ["last_hour > 2", "last_hour > 4", "amount > 1e6", "last_hour > 1", "shop = 'fuel'"]
    model = policy(*((test, "review") for test in tests), positive="yes")
    wanted = [
        "R2 can never fire: every row that passes it goes first to R1.",
        "Never fired on these rows: R3.",
        "Change no answer, as later rules would give these rows the same: R1.",
        "No answer on these rows changes with: model.edit(drop=['R1', 'R2', 'R3'])",
        "Do no better than the table's rate: R5.",
        "Dropping those changes answers: model.edit(drop=['R5'])",
    ]
    model.save("rules.json")
    assert model.evaluate(ROWS).figures["findings"] == wanted
    with speaking(CommandLine()):
        assert "rulegen edit RULES --drop R1 --drop R2 --drop R3" in str(model.evaluate(ROWS))
    for to in ("text", "html"):
        assert all(
            line.replace("'", "")
            in rulegen.load("rules.json").emit(to).replace("'", "").replace("&#39;", "")
            for line in wanted
        )


def test_a_refresh_neither_changes_nor_adds_to_a_policy():
    model = policy(("shop = 'electronics'", "yes"), default="no")
    assert (
        model.refresh(payments(3000, seed=1, web=6, theft="fuel")).fingerprint == model.fingerprint
    )


def test_new_alerts_give_the_action_of_the_policy_within_one_budget():
    rows = [row | {"fraud": int(row["fraud"] == "yes")} for row in ROWS]
    old = policy(("amount > 600", "hold"), ("shop LIKE 'Tra%'", "pass"), rows=rows)
    new = rulegen.learn(rows, positive=1, budget="6%", start_from=old, ignore="shop")
    assert [rule.when for rule in new.rules[:2]] == [rule.when for rule in old.rules]
    answers = new.predict(rows)
    assert old.predict(rows).count("hold") < answers.count("hold") <= 0.06 * len(rows)
    assert set(answers) == {"hold", "pass"} and new.verify().passed
    later = [row | {"fraud": int(row["fraud"] == "yes")} for row in payments(3000, seed=1, web=6)]
    new.save("rules.json")
    assert rulegen.load("rules.json").refresh(later).predict(later).count("hold") <= 180
