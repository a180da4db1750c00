"""Give one answer to every row that has a new value, or a blank where training had none."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns import BOOLEANS, NUMBER, Label, Seen, as_text
from rulegen.model.outcomes.base import Outcome, total
from rulegen.model.outcomes.classes import find_class
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.table.features import Feature


def typed_answer(given: Label, outcome: Outcome, flag: str) -> Label:
    """Of the type that the classes have, or a number for a quantity."""
    text, kind = as_text(given), type(outcome.classes[0]) if outcome.classes else float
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


def answer_in(rule_set: RuleSet, given: Label, flag: str) -> Label:
    """A class or the answer for unknown values, so that a slip makes no new label."""
    if not rule_set.outcome.classes:
        return typed_answer(given, rule_set.outcome, flag)
    labels = list(rule_set.outcome.classes)
    if rule_set.unknown is not None and rule_set.unknown not in labels:
        labels.append(rule_set.unknown)
    return find_class(given, labels, flag)


def on_unknown(rule_set: RuleSet, given: Label, numbers: Iterator[int]) -> RuleSet:
    """As ordinary rules, so that every target has it: one last fallback, or a list's guards."""
    label = typed_answer(given, rule_set.outcome, "--on-unknown")
    rule_set = replace(rule_set, unknown=label, known_whole=rule_set.whole)
    if tree := rule_set.tree:
        return rule_set.with_tree([node.spec for node in tree.nodes], tree.added, numbers)
    provenance = replace(rule_set.provenance, last_id=rule_set.last_id)
    if not rule_set.ends_in_default:  # a tree's rules, after an edit by hand
        own = [rule.evidence for rule in rule_set.fallbacks] if rule_set.body.ordered else [None]
        evidence = total(filter(None, own)) if all(own) else None
        last = replace(rule_set.fallbacks[-1], then=label, evidence=evidence)
        return replace(rule_set, body=DecisionList(rule_set.rules, (last,)), provenance=provenance)
    if unseen := [column.name for column in rule_set.used if not column.seen]:
        raise RulegenError(
            f"--on-unknown: this list does not record what training had in {quoted(unseen[0])}."
            " Add the training table: rulegen edit RULES --on-unknown LABEL --data TABLE"
        )
    old = {rule.when[0].column: rule for rule in rule_set.rules if rule.is_fallback}
    nothing = rule_set.whole and rule_set.whole - rule_set.whole
    guards = tuple(
        replace(old[test.column], when=(test,), then=label)
        if test.column in old
        else Rule(f"F{next(numbers)}", (test,), label, nothing)
        for test in rule_set.surprises
    )
    rules = tuple(rule for rule in rule_set.rules if not rule.is_fallback)
    return replace(
        rule_set, body=DecisionList(guards + rules, rule_set.fallbacks), provenance=provenance
    )


def with_seen(rule_set: RuleSet, features: Mapping[str, Feature]) -> RuleSet:
    """For a list that has no record of what training had, that of these rows."""
    columns = []
    for column in rule_set.columns:
        if column.name in features and not column.seen and rule_set.ends_in_default:
            feature = features[column.name]
            values = tuple(feature.values.tolist()) if column.kind == "nominal" else ()
            column = replace(
                column, seen=Seen(values, bool((feature.codes == len(feature.values)).any()))
            )
        columns.append(column)
    return replace(rule_set, columns=tuple(columns))
