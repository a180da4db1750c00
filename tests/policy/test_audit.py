"""What an imported policy does, what can go, and what it misses."""

import random
import re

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
        "R2 can never fire: every row that fits it goes first to R1.",
        "Rules that never fired on these rows: R3.",
        "Rules that change no answer, as later rules would give the same one: R1.",
        "This edit drops rules and changes no answer on these rows:"
        " model.edit(drop=['R1', 'R2', 'R3'])",
        "R5 does not set its rows apart: it decides 295 rows with an outcome, and 1.0% of them are"
        " yes. They would otherwise get pass, where that share is 1.3%.",
        "This edit drops the rule that does not set its rows apart, and changes answers:"
        " model.edit(drop=['R5'])",
    ]
    model.save("rules.json")
    assert model.evaluate(ROWS).figures["findings"] == wanted
    with speaking(CommandLine()):
        assert "rulegen edit RULES --drop R1 --drop R2 --drop R3" in str(model.evaluate(ROWS))
    listing = " ".join(rulegen.load("rules.json").emit("text").split())
    assert all(line in listing for line in wanted)
    audit = re.search(r"<dt>Audit</dt><dd>(.*?)</dd>", model.emit("html"))[1]
    assert '<a href="#R5">R5</a> does not set its rows apart' in audit
    assert "can be removed together" in audit and "drop" not in audit


def test_a_shadowed_rule_with_another_answer_is_out_of_order_and_not_spare():
    sql = """CASE
      -- Large
      WHEN amount > 100 THEN 'review'
      WHEN amount > 300 THEN 'block'
      WHEN amount > 50 THEN 'review'
      ELSE 'pass' END"""
    model = rulegen.load(save("policy.sql", sql), ROWS, positive="yes")
    findings = model.evaluate(ROWS).figures["findings"]
    assert findings[0] == (
        "R2 can never fire: every row that fits it goes first to R1."
        " R1 gives review and R2 gives block, so their order is the likely mistake."
    )
    assert not any(line.startswith("This edit drops rules") for line in findings)
    assert re.search(r'goes first to <a href="#R1">R1 \(\W?Large\W?\)</a>', model.emit("html"))


def test_a_rule_that_is_only_shadowed_on_these_rows_names_the_rule_that_took_them():
    rows = [{"a": n, "b": n, "y": "yes" if n % 3 else "no"} for n in range(60)]
    model = policy(("a > 30", "review"), ("b > 40", "review"), rows=rows)
    wanted = "R2 never fired: every row that fits it also fits an earlier rule, R1."
    assert wanted in model.evaluate(rows).figures["findings"]


def loans(known_from=0):
    """100 rows at each score, of which 40, 20 and 5 are bad. Lower scores have no outcome."""
    return [
        {"score": score, "bad": ("yes" if n < bad else "no") if score >= known_from else ""}
        for score, bad in ((550, 40), (620, 20), (700, 5), (750, 5))
        for n in range(100)
    ]


def lending(rows):
    whens = ("score >= 650", "approve"), ("score < 600", "decline")
    return policy(*whens, default="refer", rows=rows, positive="yes")


def test_a_rule_that_approves_is_right_to_have_a_low_rate():
    model = lending(loans())
    assert model.evaluate(loans()).figures["findings"] == []
    assert "giving approve to 50.0%, decline to 25.0%, refer to 25.0%" in repr(model)
    words = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", " ", model.emit("html"))
    assert not re.search("[Ff]lag|[Aa]lert", words + model.emit("text"))


def test_a_rule_that_approves_rows_as_bad_as_the_referred_is_poor():
    whens = ("score >= 650", "approve"), ("score < 600", "approve")
    model = policy(*whens, default="refer", rows=loans() + loans()[200:] * 3, positive="yes")
    assert (
        "R2 does not set its rows apart: it decides 100 rows with an outcome, and 40.0% of them"
        " are yes. They would otherwise get refer, where that share is 20.0%."
    ) in " ".join(model.emit("text").split())


def test_declined_rows_count_though_their_outcome_is_unknown():
    model = lending(loans(known_from=600))
    lines = [" ".join(line.split()) for line in model.emit("text").splitlines()]
    start = lines.index("Decision Rows Share With outcome Cases Rate")
    assert lines[start + 1 : start + 4] == [
        "approve 200 50.0% 200 10 5.0%",
        "decline 100 25.0% 0 unknown unknown",
        "refer 100 25.0% 100 20 20.0%",
    ]
    assert any(line.startswith("R2 score < 600 decline 100 0 unknown") for line in lines)
    for to in ("text", "markdown", "html"):
        report = " ".join(model.emit(to).split())
        assert "The outcome of R2 is unknown" in report and "ever fired" not in report
        assert "400 rows (300 with" in report


@pytest.mark.parametrize("has_target", [True, False])
def test_a_diff_leads_with_each_decision_before_and_after(has_target):
    rows = loans(known_from=600)
    old = lending(rows)
    data = rows if has_target else [{"score": row["score"]} for row in rows]
    report = " ".join(str(old.diff(old.edit(drop="R2"), data)).split())
    assert "The decision changes for 100 of 400 rows" in report
    assert "decline 100 → 0 25.0% → 0.0%" in report and "refer 100 → 200 25.0% → 50.0%" in report
    assert ("Outcome unknown" in report) == has_target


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
