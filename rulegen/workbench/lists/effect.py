"""What an edit would do, on training and on the holdout, before it is applied."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.check.flows import recorded_impact
from rulegen.emit.task_wording import describe_breach
from rulegen.model.columns.column import Label
from rulegen.model.language.words import percent
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.listing import Entry
from rulegen.workbench.columns.cautions import column_cautions
from rulegen.workbench.columns.in_force import column_statuses
from rulegen.workbench.headline import ScoreChange, score_changes
from rulegen.workbench.lists.rows import main_figure
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace


class RuleChange(NamedTuple):
    """What happens to one rule on one set of rows."""

    rows: int
    gained: int  # negative where it loses rows
    main_figure: str


class ChangedRule(NamedTuple):
    rule: Rule
    old_answer: Label
    samples: Sequence[RuleChange]  # on training, and then on any holdout


class Effect(NamedTuple):
    added: Sequence[ChangedRule]
    changed: Sequence[ChangedRule]  # those whose rows or answer change, the most affected first
    changed_rows: int  # the training rows that get another answer
    scores: Sequence[ScoreChange]  # those of the header that move
    warnings: Sequence[str]  # about doubtful columns, and the limits that training would break
    limits_hold: str  # says so, where there are limits and none is broken
    notes: Sequence[str]


def effect_of(workspace: Workspace, after: Step) -> Effect:
    """Compare a previewed step with the present one."""
    before = workspace.current
    pairs = list(zip(before.sides.values(), after.sides.values()))
    old_answers = {rule.id: rule.then for rule in before.rule_set.all_rules}
    added, changed = [], []
    for rule in after.rule_set.body.listed:
        samples = [_rule_change(rule, old, new) for old, new in pairs]
        change = ChangedRule(rule, old_answers.get(rule.id, rule.then), samples)
        if rule.id not in old_answers:
            added.append(change)
        elif rule.then != old_answers[rule.id] or any(sample.gained for sample in samples):
            changed.append(change)
    changed.sort(key=lambda change: -abs(change.samples[0].gained))
    breaches = [describe_breach(breach) for breach in after.rule_set.breaches()]
    limits_hold = "" if breaches else _limits_hold(after.rule_set)
    old_notes = {*workspace.steps[0].notes, *before.notes}
    new_notes = [line for line in after.notes if line not in old_notes]
    impact = recorded_impact(after.rule_set)
    changed_rows = impact.changed_rows if impact else 0
    statuses = column_statuses(workspace)
    cautions = [
        caution
        for addition in added
        if not addition.rule.is_fallback
        for caution in column_cautions(addition.rule, after.rule_set, statuses)
    ]
    warnings = [*cautions, *breaches]
    scores = [
        score for score in score_changes(before, after) if any(cell.change for cell in score.cells)
    ]
    return Effect(added, changed, changed_rows, scores, warnings, limits_hold, new_notes)


def _rule_change(rule: Rule, old: RuleSet, new: RuleSet) -> RuleChange:
    entry = Entry(rule, 0, new.figures(rule), False, "", statistics=new.statistics(rule))
    return RuleChange(
        new.volume(rule), new.volume(rule) - old.volume(rule), main_figure(new, entry)
    )


def _limits_hold(rule_set: RuleSet) -> str:
    task = rule_set.task
    if task.bands:
        return (
            "The bands keep their shares." if task.bands[0].share else "The bands keep their rates."
        )
    sentences = [f"Within the budget of {task.budget}."] if task.budget else []
    if task.precision:
        sentences.append(f"The rate when flagged stays at {percent(task.precision)} or more.")
    return " ".join(sentences)
