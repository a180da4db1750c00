"""What became of each rule between two rule sets."""

from collections.abc import Callable
from typing import NamedTuple

from rulegen.model.history.log import Changes, Reason
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

VERDICTS = ("changed", "added", "dropped", "kept")
REASONS = {
    Reason.REFUTED: "The new rows go against its answer.",
    Reason.OUTDONE: "Other rules do better on the new rows.",
    Reason.DRIFTED: "Its rows differ, but nothing does better.",
}


class Revision(NamedTuple):
    verdict: str
    old: Rule | None
    new: Rule | None
    reason: str


def step_between(old: RuleSet, new: RuleSet) -> Changes | None:
    """The one edit or refresh that leads from the first to the second, if there is one."""
    changes = new.history.changes
    is_step = changes and changes.parent == old.fingerprint and changes.settings == old.settings
    return changes if is_step and changes != old.history.changes else None


def revisions(old: RuleSet, new: RuleSet) -> list[Revision]:
    """Rules are one if their conditions are. Failing that, if their ids and columns are."""
    left, found = {rule.id: rule for rule in old.all_rules}, []
    partner: dict[str, Rule] = {}
    keys: list[Callable[[Rule], object]] = [
        lambda rule: (rule.id, frozenset(rule.when)),
        lambda rule: (rule.is_fallback, frozenset(rule.when)),
        lambda rule: (rule.id, frozenset(test.column for test in rule.when)),
    ]
    for key in keys:
        olds = {key(rule): rule for rule in left.values()}
        for rule in new.all_rules:
            if rule.id not in partner and (was := olds.pop(key(rule), None)):
                partner[rule.id] = left.pop(was.id)
    for rule in new.all_rules:
        was = partner.get(rule.id)
        verdict = (
            "added" if not was else "kept" if _said(was, old) == _said(rule, new) else "changed"
        )
        found.append(Revision(verdict, was, rule, _reason(was, rule, old, new)))
    found += (Revision("dropped", was, None, _reason(was, None, old, new)) for was in left.values())
    return sorted(found, key=lambda own: VERDICTS.index(own.verdict))


def is_reordered(found: list[Revision], old: RuleSet, new: RuleSet) -> bool:
    place = {rule.id: j for j, rule in enumerate(old.all_rules)}
    was = {own.new.id: place[own.old.id] for own in found if own.old and own.new}
    order = [was[r.id] for r in (new.body.added if new.tree else new.rules) if r.id in was]
    return order != sorted(order)


def _said(rule: Rule, rule_set: RuleSet) -> tuple[object, ...]:
    return (
        rule.id,
        frozenset(rule.when),
        rule.then,
        rule.name,
        rule.note,
        rule_set.history.edited(rule),
    )


def _reason(was: Rule | None, now: Rule | None, old: RuleSet, new: RuleSet) -> str:
    step = step_between(old, new)
    if step and was and was.id in step.reasons:
        return REASONS[step.reasons[was.id]]
    earlier = old.history.edit_phrases(was) if was else []
    later = new.history.edit_phrases(now) if now else []
    if made := [text for text in later if text and text not in earlier]:
        return f"Edit: {'; '.join(made)}."
    if now and (undone := [text for text in earlier if text and text not in later]):
        return f"Undone: {'; '.join(undone)}."
    if not step or (was and now and _said(was, old) == _said(now, new)):
        return ""
    if step.drifted is None:
        return "By this edit."
    return "Moved to keep the limits." if was and now else "Learned from the new rows."
