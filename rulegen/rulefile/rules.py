"""One rule of a rule file, with what a person did to it."""

from typing import Any

from rulegen.model.columns.column import Label
from rulegen.model.history.edits import Move
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.rule import Role, Rule, RuleAudit
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item
from rulegen.rulefile.statistics import read_statistics, write_statistics
from rulegen.rulefile.values import (
    plain,
    read_any_answer,
    read_bound,
    read_column_name,
    read_when,
    write_answer,
    write_when,
)

# The first of each goes without saying.
ROLES = {
    "rules": (Role.LEARNED, Role.ADDED, Role.GUARD),
    "fallbacks": (Role.FALLBACK, Role.DEFAULT),
}


def write_rule(rule: Rule, rule_set: RuleSet, usual: Role) -> dict[str, Any]:
    outcome = rule_set.outcome
    moved = [{"column": m.column, "from": plain(m.old), "to": plain(m.new)} for m in rule.moves]
    said = {
        "id": rule.id,
        "name": rule.name,
        "note": rule.note,
        "edited": rule.edited,
        "role": rule.role is not usual and rule.role.value,
        "moved": moved,
        "by_hand": rule.by_hand,
        "upholds": rule.upholds,
        "origin": rule.origin,
        "spare": rule.reach and rule.reach.spare,
    }
    result: dict[str, Any] = {key: value for key, value in said.items() if value}
    if rule.overruled is not None:
        result["overruled"] = write_answer(rule.overruled, outcome)
    result["when"] = write_when(rule.when, rule_set.column)
    result["then"] = write_answer(rule.then, outcome)
    result |= write_statistics(rule.evidence, outcome)
    if reach := rule.reach:
        for key, own, value in zip(keys.REACH, reach[:2], (reach.value_alone, None)):
            result[key] = write_statistics(own, outcome) | (
                {} if value is None else {"value": value}
            )
        result |= {} if reach.value is None else {"value": reach.value}
    return result


def _reach(item: Item, outcome: Outcome) -> RuleAudit | None:
    matches, changed = (read_statistics(item.get(key, {}), outcome) for key in keys.REACH)
    values = (own.get("value", None) for own in (item, item.get("matches", {})))
    shares = [None if own.value is None else own.number() for own in values]
    spare = item.get("spare", False).of(bool)
    return RuleAudit(matches, changed, spare, *shares) if matches and changed else None


def read_rule(item: Item, rule_id: str, role: Role, then: Label, rule_set: RuleSet) -> Rule:
    """`rule_set` gives the columns and the outcome. "edited" is for people, and is not read."""
    item.allow(keys.RULE)
    outcome, overruled = rule_set.outcome, item.get("overruled", None)
    evidence = read_statistics(item, outcome)
    # Counts follow the order of the classes, which an edit may have changed.
    if evidence and item.value.get("correct") is not None:
        correct = dict(zip(outcome.classes, outcome.counts(evidence))).get(then, 0)
        evidence = evidence if item.value["correct"] == correct else None

    def move(own: Item) -> Move:
        column = read_column_name(own, rule_set.column)
        return Move(column.name, *(read_bound(own.get(end), column) for end in ("from", "to")))

    return Rule(
        rule_id,
        read_when(item.get("when"), rule_set.column),
        then,
        evidence,
        role,
        item.get("name", "").of(str),
        item.get("note", "").of(str),
        tuple(map(move, item.get("moved", []).each())),
        None if overruled.value is None else read_any_answer(overruled, outcome),
        item.get("by_hand", False).of(bool),
        item.get("upholds", False).of(bool),
        _reach(item, outcome) if evidence else None,
        item.get("origin", "").of(str),
    )
