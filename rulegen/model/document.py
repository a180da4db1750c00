"""A rule set as the plain data of a rule file. `loading` reads it back."""

from dataclasses import asdict, fields
from typing import Any

from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.rules import Node, Rule, RuleSet

FORMAT = "rulegen"
VERSION = 1


def document(rule_set: RuleSet) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "target": rule_set.target,
        "target_by_default": rule_set.target_by_default,
        "classes": list(rule_set.classes),
        "ordered": rule_set.ordered,
        "recounted": rule_set.recounted,
        "options": dict(rule_set.options),
        "fingerprint": rule_set.fingerprint,
        "columns": [_column(column) for column in rule_set.columns],
        "rules": [_rule(rule, rule_set, True) for rule in rule_set.rules],
        "fallbacks": [_rule(rule, rule_set, rule_set.ordered) for rule in rule_set.fallbacks],
        "tree": [_node(node) for node in rule_set.tree],
    }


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
    values = ((field, getattr(column, field.name)) for field in fields(column))
    return {
        field.name: list(value) if isinstance(value, tuple) else value
        for field, value in values
        if value != field.default
    }


def _rule(rule: Rule, rule_set: RuleSet, with_figures: bool) -> dict[str, Any]:
    result: dict[str, Any] = {"id": rule.id}
    result |= {key: text for key, text in (("name", rule.name), ("note", rule.note)) if text}
    result |= {"when": [condition(test) for test in rule.when], "then": rule.then}
    if rule.counts is not None:
        result["counts"] = list(rule.counts)
    if with_figures and (figures := rule_set.figures(rule)):
        known = ((key, value) for key, value in asdict(figures).items() if value is not None)
        result |= {key: round(value, 4) for key, value in known}
    return result


def _node(node: Node) -> dict[str, Any]:
    test = {"test": condition(node.test)} if node.test else {}
    return {"depth": node.depth, **test, "then": node.then, "counts": list(node.counts)}
