"""A rule set as the plain data of a rule file."""

from typing import Any

from rulegen.model.columns import Column, Label, Spelling
from rulegen.model.conditions import Condition
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import Node, build_tree
from rulegen.rulefile import keys
from rulegen.rulefile.evidence import write_evidence
from rulegen.rulefile.options import memory_options


def document(rule_set: RuleSet) -> dict[str, Any]:
    tree, provenance = rule_set.tree, rule_set.provenance
    outcome = rule_set.outcome
    return {
        "format": keys.FORMAT,
        "version": _version(rule_set),
        **({} if outcome.classes else {"outcome": "quantity"}),
        "target": outcome.target,
        "target_by_default": provenance.target_by_default,
        "classes": list(rule_set.outcome.classes),
        "ordered": rule_set.body.ordered or bool(tree and tree.added),
        "recounted": provenance.recounted,
        "options": dict(provenance.options) | memory_options(rule_set),
        "fingerprint": rule_set.fingerprint,
        **({} if rule_set.unknown is None else {"on_unknown": _answer(rule_set.unknown, outcome)}),
        **({"whole": write_evidence(rule_set.whole, outcome)} if _in_part(rule_set) else {}),
        "columns": [_column(column) for column in rule_set.columns],
        "rules": [_rule(rule, rule_set) for rule in rule_set.rules],
        "fallbacks": [_rule(rule, rule_set) for rule in rule_set.fallbacks],
        "tree": [_node(node, rule_set) for node in tree.nodes] if tree else [],
    }


def _in_part(rule_set: RuleSet) -> bool:
    return rule_set.whole is not None and not rule_set.body.answered


def _version(rule_set: RuleSet) -> int:
    """1 wherever that can say it all, so that deployed readers keep working."""
    edited = any(rule.edited for rule in rule_set.all_rules)
    if edited or rule_set.unknown is not None or _in_part(rule_set):
        return 2
    formats = (column.spelling.date_format for column in rule_set.columns)
    months = any(pattern and "%d" not in pattern for pattern in formats)
    if (tree := rule_set.tree) and rule_set.constraints.directions:
        specs = [node.spec for node in tree.nodes]
        if len(build_tree(specs, rule_set.column).fallbacks) != len(tree.fallbacks):
            return 2  # version 1 has no fallback that only changes the rate
    return 2 if months or rule_set.outcome.weight or not rule_set.outcome.classes else 1


def _plain(value: Any) -> Any:
    """A whole number without its .0"""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole else value


def _answer(then: Label, outcome: Outcome) -> Any:
    return then if outcome.classes else _plain(then)


def _condition(test: Condition, rule_set: RuleSet) -> dict[str, Any]:
    result: dict[str, Any] = {"column": test.column}
    if not test.bounded:
        result["in" if test.only else "not_in"] = rule_set.column[test.column].arranged(test.values)
    for key, bound in (("above", test.above), ("up_to", test.up_to)):
        if bound is not None:
            result[key] = _plain(bound)
    return result | ({"missing": True} if test.missing else {})


def _column(column: Column) -> dict[str, Any]:
    result: dict[str, Any] = {"name": column.name, "kind": column.kind}
    for key, field in keys.SPELLING.items():
        if (value := getattr(column.spelling, field)) != getattr(Spelling, field):
            result[key] = list(value) if isinstance(value, tuple) else value
    return result


def _rule(rule: Rule, rule_set: RuleSet) -> dict[str, Any]:
    result: dict[str, Any] = {"id": rule.id}
    said = {"name": rule.name, "note": rule.note, "edited": rule.edited}
    result |= {key: text for key, text in said.items() if text}
    result |= {
        "when": [_condition(test, rule_set) for test in rule.when],
        "then": _answer(rule.then, rule_set.outcome),
    }
    # A tree's fallback did not answer the rows of its node, so it has no figures.
    figures = {} if rule.is_fallback and not rule_set.body.ordered else rule_set.figures(rule)
    known = {key: round(figures[key], 4) for key in keys.FIGURES if figures.get(key) is not None}
    return result | write_evidence(rule.evidence, rule_set.outcome) | known


def _node(node: Node, rule_set: RuleSet) -> dict[str, Any]:
    outcome = rule_set.outcome
    test = {"test": _condition(node.test, rule_set)} if node.test else {}
    return {
        "depth": node.depth,
        **test,
        "then": _answer(node.then, outcome),
        **write_evidence(node.evidence, outcome),
    }
