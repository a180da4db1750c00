"""The header: what the rules are for, how well they do, and undo, redo and save."""

from pathlib import PurePath

from flask import Blueprint

from rulegen.emit import expected
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.report.page.drawing import Palette
from rulegen.workbench.headline import headline
from rulegen.workbench.step_wording import describe_step
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import destination, render, workspace

blueprint = Blueprint("header", __name__)


@blueprint.get("/header")
def header() -> str:
    bench = workspace()
    step, start = bench.current, bench.steps[0]
    rule_set = step.rule_set
    with words.isolating():
        return render(
            "header",
            source=PurePath(bench.source_name),
            rule_set=rule_set,
            palette=Palette(rule_set.outcome),
            rule_count=_rule_count(rule_set),
            rule_count_at_start=_rule_count(start.rule_set),
            headline=headline(step, start),
            sizes={"Training": _rows(rule_set), "Holdout": _rows(step.on_holdout)},
            expectation=expected.headline(rule_set.expected) if rule_set.expected else "",
            expectation_details=" ".join(expected.describe(rule_set.expected)),
            caution=_caution(step),
            undo=_step_title(bench.position),
            redo=_step_title(bench.position + 1),
            destination=destination(),
        )


def _rule_count(rule_set: RuleSet) -> int:
    return sum(not rule.is_fallback for rule in rule_set.rules)


def _rows(rule_set: RuleSet | None) -> int:
    return rule_set.whole.volume if rule_set and rule_set.whole else 0


def _caution(step: Step) -> str:
    if not step.on_holdout:
        return "With no holdout, these figures may flatter the rules."
    was_opened = not step.verdicts  # only learning gives any
    if was_opened and not step.rule_set.is_imported and step.division.other_table is None:
        return "The opened rules may have been learned from the holdout's rows too."
    return ""


def _step_title(position: int) -> str:
    """Say what a step did. It is empty for the first step, and for one that does not exist."""
    steps = workspace().steps
    if not 0 < position < len(steps):
        return ""
    actions = describe_step(steps[position], steps[position - 1], was_opened=False)
    return "; ".join(action.title for action in actions)
