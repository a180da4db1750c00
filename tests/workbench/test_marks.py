"""The marks on rules: each reason is true of its rule, and the same figures get the same mark."""

import pytest

from rulegen.workbench.marks import marks_of
from rulegen.workbench.workspace import Workspace


def table(**groups):
    """Each group is given as its numbers of cases and of rows."""
    return [
        {"group": name, "bad": "yes" if number < cases else "no"}
        for name, (cases, rows) in groups.items()
        for number in range(rows)
    ]


def marks_by_group(training, **options):
    workspace = Workspace(table(**training), None, {"max_rules": 1, **options})
    workspace.edit({"split": "R1=group:" + "|".join(training)})
    step = workspace.current
    leaves = step.rule_set.tree.nodes[1:]
    return {leaf.test.values[0]: marks_of(step)[leaf.id] for leaf in leaves}


def test_many_rows_near_the_cutoff_are_not_called_too_few():
    groups = {"near": (450, 1500), "few": (2, 7), "high": (250, 500), "low": (50, 500)}
    marks = marks_by_group(groups, positive="yes")
    assert [(mark.name, mark.reason) for mark in marks["near"] + marks["few"]] == [
        ("close call", "Its rate could be 28–32%, on either side of the 30.0% cutoff."),
        ("weak", "With 7 rows, its rate could be 8–64%."),
    ]
    assert not marks["high"] and not marks["low"]


def test_many_mixed_rows_are_a_close_call():
    (mark,) = marks_by_group({"mixed": (510, 1000), "clear": (10, 500)})["mixed"]
    assert mark.name == "close call" and "yes is the best answer" in mark.reason


@pytest.mark.parametrize("other_rules", [1, 30])
def test_the_same_figures_get_the_same_mark_among_any_number_of_rules(other_rules):
    others = {f"g{number}": (10, 100) for number in range(other_rules)}
    holdout = table(fallen=(12, 32), **others)
    marks = marks_by_group({"fallen": (71, 97), **others}, positive="yes", holdout=holdout)
    assert [mark.name for mark in marks["fallen"]] == ["does not hold"]
    assert "73.2% in training but 37.5% on the holdout" in marks["fallen"][0].reason


def test_a_list_marks_those_figures_too():
    options = {"positive": "yes", "bands": "call 10%, skip"}
    options["holdout"] = table(fallen=(12, 32), rest=(30, 300))
    step = Workspace(table(fallen=(71, 97), rest=(90, 900)), None, options).current
    (call,) = (rule for rule in step.rule_set.all_rules if step.rule_set.rows(rule) == 97)
    assert [mark.name for mark in marks_of(step)[call.id]] == ["does not hold"]


def test_a_better_accuracy_holds():
    holdout = table(better=(100, 100), rest=(10, 100))
    assert not marks_by_group({"better": (70, 100), "rest": (10, 100)}, holdout=holdout)["better"]
