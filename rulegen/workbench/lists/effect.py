"""What an edit would do, on training and on the holdout, before it is applied."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.check.decisions import decisions
from rulegen.check.flows import recorded_impact
from rulegen.emit.task_wording import describe_breach
from rulegen.model.columns.column import Label
from rulegen.model.language.words import percent, word
from rulegen.model.outcomes.base import Sample
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.decisions import decision_cells
from rulegen.report.listing import Entry
from rulegen.report.page.scorecard import fit
from rulegen.workbench.lists.rows import headline
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace


class Change(NamedTuple):
    """One figure, as it is written before and after the edit."""

    before: str
    after: str


class RuleChange(NamedTuple):
    """What happens to one rule on one set of rows."""

    rows: int
    gained: int  # negative where it loses rows
    headline: str


class ChangedRule(NamedTuple):
    rule: Rule
    old_answer: Label
    samples: Sequence[RuleChange]  # on training, and then on any holdout


class Effect(NamedTuple):
    added: Sequence[ChangedRule]
    changed: Sequence[ChangedRule]  # those whose rows or answer change, the most affected first
    changed_rows: int  # the training rows that get another answer
    scores: dict[str, list[Change]]  # by name, on training and then on any holdout
    breaches: Sequence[str]  # of the owner's limits, on training
    limits_hold: str  # says so, where there are limits and none is broken
    notes: Sequence[str]


def counted_sets(step: Step) -> list[RuleSet]:
    """Return the rules as counted on training, and then on any holdout."""
    return [step.rule_set, step.on_holdout] if step.on_holdout else [step.rule_set]


def effect_of(workspace: Workspace, after: Step) -> Effect:
    """Compare a previewed step with the present one."""
    before = workspace.current
    pairs = list(zip(counted_sets(before), counted_sets(after)))
    old_answers = {rule.id: rule.then for rule in before.rule_set.all_rules}
    added, changed = [], []
    for rule in after.rule_set.body.listed:
        samples = [_rule_change(rule, old, new) for old, new in pairs]
        if rule.id not in old_answers:
            added.append(ChangedRule(rule, old_answers.get(rule.id, rule.then), samples))
        elif rule.then != old_answers[rule.id] or any(sample.gained for sample in samples):
            changed.append(ChangedRule(rule, old_answers.get(rule.id, rule.then), samples))
    changed.sort(key=lambda change: -abs(change.samples[0].gained))
    scores = [(_scores(old), _scores(new)) for old, new in pairs]
    changes = {
        name: [Change(old.get(name, "–"), new.get(name, "–")) for old, new in scores]
        for name in scores[0][1]
    }
    breaches = [describe_breach(breach) for breach in after.rule_set.breaches()]
    limits_hold = "" if breaches else _limits_hold(after.rule_set)
    old_notes = {*workspace.steps[0].notes, *before.notes}
    new_notes = [line for line in after.notes if line not in old_notes]
    impact = recorded_impact(after.rule_set)
    changed_rows = impact.changed_rows if impact else 0
    return Effect(added, changed, changed_rows, changes, breaches, limits_hold, new_notes)


def _rule_change(rule: Rule, old: RuleSet, new: RuleSet) -> RuleChange:
    entry = Entry(rule, 0, new.figures(rule), False, "", statistics=new.statistics(rule))
    return RuleChange(new.volume(rule), new.volume(rule) - old.volume(rule), headline(new, entry))


def _scores(rule_set: RuleSet) -> dict[str, str]:
    """Return the scores by name or, for rules that have none, each decision's share and rate."""
    outcome, answered = rule_set.outcome, rule_set.answered
    if not answered:
        return {}
    sample = Sample(outcome, answered)
    if sample.whole.rows and (scores := fit(sample, rule_set.task).scores):
        return {score.name: score.value for score in scores}
    figures, given = {}, decisions(outcome, answered, rule_set.task)
    for decision in given:
        figures[f"Share of {word(decision.then)}"] = percent(decision.share)
        if rate := decision_cells(outcome, decision, given).get("Rate"):
            figures[f"Rate in {word(decision.then)}"] = rate
    return figures


def _limits_hold(rule_set: RuleSet) -> str:
    task = rule_set.task
    if task.bands:
        return (
            "The bands keep their shares." if task.bands[0].share else "The bands keep their rates."
        )
    sentences = [f"Within the budget of {task.budget}."] if task.budget else []
    if task.precision:
        sentences.append(f"The precision stays at {percent(task.precision)} or more.")
    return " ".join(sentences)
