"""Give one answer to every row that has a new value, or a blank where training had none."""

from dataclasses import replace
from itertools import count, takewhile

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import BOOLEANS, NUMBER, Label, as_text
from rulegen.model.outcomes.base import Outcome, total
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet


def typed_answer(given: Label, outcome: Outcome, flag: str) -> Label:
    """Of the type that the other answers have."""
    text, kind = as_text(given), outcome.answer_type
    if kind is str and text:
        return text
    if kind is bool and text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    if kind in (int, float) and NUMBER.fullmatch(text) and abs(number := float(text)) < 1e60:
        if kind is float:
            return number + 0.0
        if number.is_integer():
            return int(number)
    wanted = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}[kind]
    raise RulegenError(f"{flag} needs {wanted}, as the rules' answers are, not {quoted(given)}.")


def on_unknown(rule_set: RuleSet, label: Label) -> RuleSet:
    """As ordinary rules, so that every target has it: one last fallback, or a list's guards."""
    new = replace(rule_set, unknown=label, known_whole=rule_set.whole)
    new = new.revised(lambda rule: replace(rule, overruled=None) if new.refers(rule) else rule)
    if new.tree:  # which was built again, with the one fallback
        return new
    new = new.revised(lambda rule: replace(rule, then=label) if new.refers(rule) else rule)
    if new.body.ends_in_default:
        return _guarded(new, label)
    own = [rule.evidence for rule in new.fallbacks]
    last = replace(new.fallbacks[-1], evidence=total(filter(None, own)) if all(own) else None)
    return new.with_body(DecisionList(new.rules, (last,)))


def _guarded(rule_set: RuleSet, label: Label) -> RuleSet:
    """A guard stays even if no other rule has its column any more, as its rows were referred."""
    for test in (t for rule in rule_set.rules if rule.role is Role.LEARNED for t in rule.when):
        if not rule_set.column[test.column].seen:
            raise RulegenError(
                f"--on-unknown: the rules do not record what training had in {quoted(test.column)}."
                " Add the training table: rulegen edit RULES --on-unknown LABEL --data TABLE"
            )
    guarded = {t.column for rule in rule_set.rules if rule.role is Role.GUARD for t in rule.when}
    whole, numbers = rule_set.whole, count(rule_set.last_id + 1)
    guards = [
        Rule(f"F{next(numbers)}", (test,), label, whole and whole - whole, Role.GUARD)
        for test in rule_set.surprises
        if test.column not in guarded
    ]
    first = list(takewhile(lambda rule: rule.role is not Role.LEARNED, rule_set.rules))
    in_order = sorted([*first, *guards], key=lambda rule: rule.role is Role.GUARD)
    body = DecisionList((*in_order, *rule_set.rules[len(first) :]), rule_set.fallbacks)
    if guards and rule_set.provenance.recounted:  # then some of the counted rows may be unknown
        body = body.with_evidence(
            [r.evidence if r.role is Role.ADDED else None for r in body.listed]
        )
    return rule_set.with_body(body)
