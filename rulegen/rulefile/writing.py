"""A rule set as the plain data of a rule file."""

from typing import Any

from rulegen.model.columns import Column, Spelling
from rulegen.model.conditions import Condition
from rulegen.model.outcomes import Evidence
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import Node
from rulegen.rulefile import keys


def document(rule_set: RuleSet) -> dict[str, Any]:
    tree, provenance = rule_set.tree, rule_set.provenance
    return {
        "format": keys.FORMAT,
        "version": _version(rule_set),
        "target": rule_set.outcome.target,
        "target_by_default": provenance.target_by_default,
        "classes": list(rule_set.outcome.classes),
        "ordered": rule_set.body.ordered,
        "recounted": provenance.recounted,
        "options": dict(provenance.options),
        "fingerprint": rule_set.fingerprint,
        "columns": [_column(column) for column in rule_set.columns],
        "rules": [_rule(rule, rule_set) for rule in rule_set.rules],
        "fallbacks": [_rule(rule, rule_set) for rule in rule_set.fallbacks],
        "tree": [_node(node) for node in tree.nodes] if tree else [],
    }


def _version(rule_set: RuleSet) -> int:
    """1 wherever that can say it all, so that deployed readers keep working."""
    formats = (column.spelling.date_format for column in rule_set.columns)
    return 2 if any(pattern and "%d" not in pattern for pattern in formats) else 1


def condition(test: Condition) -> dict[str, Any]:
    result: dict[str, Any] = {"column": test.column}
    if not test.bounded:
        result["in" if test.only else "not_in"] = list(test.values)
    for key, bound in (("above", test.above), ("up_to", test.up_to)):
        if bound is not None:
            whole = isinstance(bound, float) and bound.is_integer() and abs(bound) < 2**53
            result[key] = int(bound) if whole else bound
    return result | ({"missing": True} if test.missing else {})


def _column(column: Column) -> dict[str, Any]:
    result: dict[str, Any] = {"name": column.name, "kind": column.kind}
    for key, field in keys.SPELLING.items():
        if (value := getattr(column.spelling, field)) != getattr(Spelling, field):
            result[key] = list(value) if isinstance(value, tuple) else value
    return result


def _evidence(evidence: Evidence | None) -> dict[str, Any]:
    return {"counts": list(evidence.sums)} if evidence else {}


def _rule(rule: Rule, rule_set: RuleSet) -> dict[str, Any]:
    result: dict[str, Any] = {"id": rule.id}
    result |= {key: text for key, text in (("name", rule.name), ("note", rule.note)) if text}
    result |= {"when": [condition(test) for test in rule.when], "then": rule.then}
    # A tree's fallback did not answer the rows of its node, so it has no figures.
    figures = {} if rule.is_fallback and not rule_set.body.ordered else rule_set.figures(rule)
    known = {key: round(figures[key], 4) for key in keys.FIGURES if figures.get(key) is not None}
    return result | _evidence(rule.evidence) | known


def _node(node: Node) -> dict[str, Any]:
    test = {"test": condition(node.test)} if node.test else {}
    return {"depth": node.depth, **test, "then": node.then, **_evidence(node.evidence)}
