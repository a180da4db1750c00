"""The commands and calls in the history must give the rules and figures that the workbench has."""

import json
import os
import random
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import cli, refused, save

import rulegen
from rulegen.options.command_line import can_spell, spell_options
from rulegen.workbench.history.commands import replay
from rulegen.workbench.workspace import Workspace

TEXTS = ["it's", 'a "b"', "$HOME `id` $(id)", "two\nlines", "-x", "--cutoff", "a\\b!", "é *"]
POLICY = "CASE WHEN debt > 60 THEN 'decline' WHEN home = 'rent' THEN 'refer' ELSE 'approve' END"
TASKS = {
    "tree": {"max_rules": 5},
    "list": {"simplify": True, "positive": "yes"},
    "alerts": {"positive": "yes", "budget": "20%"},
    "bands": {"positive": "yes", "bands": ["decline 20%", "refer 20%", "approve"]},
    "quantity": {"target": "debt", "max_rules": 4},
}
DIVISIONS = [
    {"holdout": "25%"},
    {"holdout": 0.3, "group": "branch"},
    {"holdout": "25%", "time": "applied"},
    {"holdout": "0%"},
    {"holdout": "later $loans.csv"},
]
READING = {"delimiter": ";", "decimal": ",", "header": 2, "date_format": "%d/%m/%Y"}


def loans(name, seed=0, rows=400):
    """Write a table that needs the options in READING. Some rows have no outcome."""
    draw = random.Random(seed)
    lines = ["Loans;;;;;", "applied;branch;debt;net pay;home;bad"]
    for _ in range(rows):
        debt, pay = draw.randrange(100), draw.randrange(1000, 5000)
        home = draw.choice(["own", "rent", "parents"])
        is_bad = draw.random() < 0.05 + 0.6 * (debt > 60) + 0.25 * (home == "rent")
        bad = "" if draw.random() < 0.05 else "yes" if is_bad else "no"
        day = f"{draw.randint(1, 12):02}/{draw.randint(1, 12):02}/2024"
        pay = "-1" if draw.random() < 0.1 else f"{pay},5"
        lines.append(f"{day};b{draw.randrange(40)};{debt};{pay};{home};{bad}")
    return save(name, "\n".join(lines) + "\n")


def shell_words(script):
    """Return the arguments that a real shell gives to each `rulegen` of the script."""
    recorder = """rulegen() { printf '%s\\0' "$@"; printf '\\1'; }\n"""
    printed = subprocess.run(["sh", "-c", recorder + script], capture_output=True, check=True)
    return [call.split("\0")[:-1] for call in printed.stdout.decode().split("\1")[:-1]]


def essentials(text):
    saved = json.loads(text)
    return {key: saved.get(key) for key in ("fingerprint", "rules", "fallbacks", "tree")}


def assert_repeats(workspace, variables=None, **given):
    plan, wanted = replay(workspace, **given), essentials(workspace.current.model.emit("json"))
    assert wanted["fingerprint"]
    assert sum(rule["rows"] for rule in wanted["rules"])
    if plan.unsaved_rules:
        plan.unsaved_rules.save(plan.rules)
    if variables is None:
        for arguments in shell_words(plan.shell()):
            cli(*arguments)
        assert essentials(Path(plan.output).read_text()) == wanted, plan.shell()
        os.remove(plan.output)
    exec(plan.python(), dict(variables or {}))
    assert essentials(Path(plan.output).read_text()) == wanted, plan.python()
    return plan


def any_edit(draw, workspace):
    rule_set = workspace.current.rule_set
    rule, answer = draw.choice(rule_set.rules or rule_set.all_rules), rule_set.all_rules[-1].then
    edits = [
        {"name": f"{rule.id}={draw.choice(TEXTS)}"},
        {"note": {rule.id: draw.choice(TEXTS)}, "answer": f"{rule.id}={answer}"},
        {"add": [f'"net pay" < {draw.randrange(1200, 2500)} and home = own -> {answer}']},
        {"drop": rule.id},
        {"cutoff": 0.35},
        {"on_unknown": answer},
    ]
    bounds = [test.above for test in rule.when if test.column == "debt" and test.above]
    edits += [{"move": f"debt={bound}:{bound + 2}"} for bound in bounds]
    if rule_set.tree:
        node = draw.choice(rule_set.tree.nodes).id
        edits += [{"split": f"{rule.id}=net pay"}, {"split": f"{node}=home:own"}] * 2
        edits += [{"grow": rule.id}, {"merge": node}]
    return draw.choice(edits)


def wander(workspace, draw, relearning=None):
    """Edit, undo, redo and learn again at random, until three edits follow the last learning."""
    for _ in range(200):
        steps = workspace.steps[: workspace.position + 1]
        if len(steps) > 3 and all(step.edits for step in steps[-3:]):
            return
        action = draw.choice(["edit"] * 6 + ["undo", "redo", "learn"])
        with suppress(rulegen.RulegenError):
            if action == "edit":
                workspace.edit(any_edit(draw, workspace))
            elif action != "learn":
                getattr(workspace, action)()
            elif relearning:
                workspace.push(workspace.learned(relearning | {"max_rules": draw.randint(3, 6)}))
    pytest.fail("too few edits were accepted")


@pytest.mark.parametrize("seed", range(2 * int(os.environ.get("EXAMPLES", "1"))))
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.sweep
def test_any_steps_after_learning_are_repeated(task, seed):
    division = DIVISIONS[(list(TASKS).index(task) + seed) % len(DIVISIONS)]
    options = TASKS[task] | division | READING | {"missing": "-1", "no_estimate": True}
    loans("later $loans.csv", seed=99, rows=200)
    workspace = Workspace(loans("-my 'loans'.csv", seed), None, options)
    wander(workspace, random.Random(f"{task}{seed}"), options)
    assert_repeats(workspace)


@pytest.mark.parametrize("holdout", ["25%", None])
def test_any_steps_after_importing_a_policy_are_repeated(holdout):
    data, options = loans("loans.csv"), {"positive": "yes", "missing": "-1"} | READING
    policy = rulegen.load(save("policy.sql", POLICY), data, **options)
    workspace = Workspace(data, policy, options | {"holdout": holdout})
    wander(workspace, random.Random(holdout or ""))
    assert assert_repeats(workspace).rules == "policy.sql"


@pytest.mark.parametrize(
    "changes", [{"positive": "yes"}, {"holdout": None}, {"positive": "no", "holdout": "10%"}]
)
def test_a_policy_keeps_its_edits_under_other_options(changes):
    data, options = loans("loans.csv"), {"missing": "-1", "holdout": "25%"} | READING
    workspace = Workspace(data, rulegen.load(save("policy.sql", POLICY), data, **options), options)
    workspace.edit({"name": "R1=Kept"})
    workspace.push(workspace.reopened(changes))
    workspace.edit({"note": "R1=Later"})
    step = workspace.current
    rule = step.rule_set.find("R1", "name")
    assert (rule.name, rule.note) == ("Kept", "Later")
    assert step.rule_set.outcome.positive == changes.get("positive")
    assert (step.unseen is None) == (changes == {"holdout": None})
    assert not (step.unseen and step.unseen.may_be_seen)
    assert assert_repeats(workspace).rules == "policy.sql"


def test_a_rule_file_takes_another_holdout_but_not_another_positive_class():
    data = loans("loans.csv")
    rulegen.learn(data, max_rules=3, holdout="25%", no_estimate=True, **READING).save("rules.json")
    workspace = Workspace(data, rulegen.load("rules.json"), READING)
    with pytest.raises(rulegen.RulegenError, match="learn again"):
        workspace.reopened({"positive": "yes"})
    workspace.push(workspace.reopened({"holdout": "10%"}))
    assert workspace.current.unseen.may_be_seen
    assert_repeats(workspace)


def opened(data):
    rulegen.learn(data, max_rules=3, holdout="25%", no_estimate=True, **READING).save("rules.json")
    workspace = Workspace(data, rulegen.load("rules.json"), READING | {"holdout": "25%"})
    workspace.edit({"split": "R1=net pay:2000"})
    return workspace


def test_commands_start_from_the_rule_file_that_was_opened():
    plan = assert_repeats(opened(loans("loans.csv")))
    assert (plan.rules, plan.unsaved_rules) == ("rules.json", None)


def test_commands_never_start_from_a_file_that_is_or_will_be_replaced():
    workspace = opened(loans("loans.csv"))
    assert "rules.json" not in assert_repeats(workspace, saves_to="./rules.json").shell()
    workspace.current.model.save("rules.json")
    assert "rules.json" not in assert_repeats(workspace).shell()


def test_commands_do_not_write_over_what_they_read():
    data = loans("loans.csv")
    rulegen.learn(data, max_rules=3, no_estimate=True, **READING).save("repeated.json")
    workspace = Workspace(data, rulegen.load("repeated.json"), READING)
    assert assert_repeats(workspace).output == "repeated2.json"


def test_a_frame_gets_python_calls_alone():
    rows = [{"x": x % 20, "y": x % 20 > 7} for x in range(200)]
    workspace = Workspace(rows, None, {"positive": False, "holdout": rows[:50], "max_rules": 1})
    workspace.edit({"split": "R1=x:7"})
    plan = assert_repeats(workspace, {"data": rows, "holdout": rows[:50]})
    assert plan.shell() is None
    assert "set `data` and `holdout`" in plan.python()


def test_a_shell_passes_on_each_value_exactly():
    script = " ".join(
        ["rulegen", *spell_options({"note": TEXTS, "simplify": True, "header": None})]
    )
    wanted = [[f"--note={text}"] if text[0] == "-" else ["--note", text] for text in TEXTS]
    assert shell_words(script) == [[*sum(wanted, []), "--simplify"]]  # noqa: RUF017
    assert spell_options({"rows": (3, 9), "positive": False}) == ["--rows 3:9", "--positive False"]
    assert spell_options({"rows": "3:", "algorithm": "auto", "only": []}) == ["--rows 3:"]
    assert not can_spell({"note": "R1=\0"})


@pytest.mark.parametrize("division", DIVISIONS[:3])
def test_a_share_keeps_back_the_rows_that_learning_did(division):
    data, counting = loans("loans.csv"), READING | {"holdout": division["holdout"]}
    learned = rulegen.learn(data, no_estimate=True, **READING, **division)
    learned.save("rules.json")
    for model in (
        rulegen.load("rules.json", data, **counting),
        learned.edit(data, name="R1=", **counting),
    ):
        assert model.records() == learned.records()
        assert model.emit("csv") == learned.emit("csv")  # which has the figures on the holdout


@pytest.mark.parametrize("holdout", ["25%", "later.csv"])
def test_gains_on_a_holdout_have_the_rows_of_learning(holdout):
    data, options = loans("loans.csv"), READING | {"holdout": holdout}
    loans("later.csv", seed=1)
    model = rulegen.learn(data, max_rules=1, no_estimate=True, **options)
    model.save("rules.json")
    [flags] = shell_words(" ".join(["rulegen", *spell_options(options)]))
    printed = json.loads(cli("gains", "rules.json", data, "--at", "R1", "--json", *flags).out)
    best = printed["candidates"][0]
    assert sum(branch["rows"] for branch in best["branches"]) == model.rules[0].rows
    unseen = sum(branch["holdout_rows"] for branch in best["branches"])
    assert f"unseen rows ({unseen} with an outcome)" in " ".join(str(model).split())
    assert best["column"] == "debt"
    assert best["holdout_gain"] > 0


def test_a_share_needs_its_table():
    data = save("t.csv", [["x", "y"], *([x, x > 20] for x in range(40))])
    cli("compile", data, "-o", "rules.json")
    assert "Add --data TABLE" in refused("compile", "rules.json", "--holdout", "25%")
    assert "Add --data TABLE" in refused("edit", "rules.json", "--name", "R1=a", "--holdout", "25%")
    assert "RULES DATA --at" in refused("gains", data, "--holdout", "25%")
    assert "on 40 unseen rows" in cli("edit", "rules.json", "--name", "R1=a", "--holdout", data).err
