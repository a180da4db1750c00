"""A rule set as the plain data of a rule file."""

from typing import Any

from rulegen.model.columns.column import Column, Spelling
from rulegen.model.language.words import expression
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile import keys
from rulegen.rulefile.history import write_history
from rulegen.rulefile.options import write_options
from rulegen.rulefile.rules import write_rule
from rulegen.rulefile.statistics import write_statistics
from rulegen.rulefile.values import write_answer, write_when


def document(rule_set: RuleSet) -> dict[str, Any]:
    tree, provenance, outcome = rule_set.tree, rule_set.provenance, rule_set.outcome
    unknown, in_part = rule_set.unknown, rule_set.whole and not rule_set.body.answered
    removed = [
        {"when": write_when(rule.when, rule_set.column), "then": write_answer(rule.then, outcome)}
        for rule in rule_set.removed
    ]
    return {
        "format": keys.FORMAT,
        "version": keys.NEWEST,
        **({} if outcome.classes else {"outcome": "quantity"}),
        **({"medians": True} if getattr(outcome, "medians", False) else {}),
        "target": outcome.target,
        "target_by_default": provenance.target_by_default,
        "classes": list(outcome.classes),
        **({"actions": list(outcome.actions)} if outcome.actions else {}),
        "ordered": rule_set.body.ordered or bool(rule_set.body.added),
        "recounted": provenance.recounted,
        **({"edited_by_hand": True} if provenance.by_hand else {}),
        "options": write_options(rule_set),
        "fingerprint": rule_set.fingerprint,
        "last_id": rule_set.last_id,
        **({} if unknown is None else {"on_unknown": write_answer(unknown, outcome)}),
        **({"whole": write_statistics(rule_set.whole, outcome)} if in_part else {}),
        "columns": [_column(column) for column in rule_set.columns],
        "rules": [_rule(rule, rule_set, Role.LEARNED) for rule in rule_set.rules],
        "fallbacks": [_rule(rule, rule_set, Role.FALLBACK) for rule in rule_set.fallbacks],
        "tree": [_node(node, rule_set) for node in tree.nodes] if tree else [],
        **({"removed": removed} if removed else {}),
        **write_history(rule_set),
    }


def _column(column: Column) -> dict[str, Any]:
    result: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if column.formula:
        result["derived"] = expression(column.formula)
    if column.use != "input":
        result["use"] = column.use
    for key, field in keys.SPELLING.items():
        if (value := getattr(column.spelling, field)) != getattr(Spelling, field):
            result[key] = list(value) if isinstance(value, tuple) else value
    if seen := column.seen:
        result["seen"] = [*seen.values, None] if seen.blanks else list(seen.values)
    return result


def _rule(rule: Rule, rule_set: RuleSet, usual: Role) -> dict[str, Any]:
    # A tree's fallback did not answer the rows of its node, so it has no figures.
    figures = {} if rule.is_fallback and rule_set.tree else rule_set.figures(rule)
    known = {key: round(figures[key], 4) for key in keys.FIGURES if figures.get(key) is not None}
    return write_rule(rule, rule_set, usual) | known


def _node(node: Node, rule_set: RuleSet) -> dict[str, Any]:
    test = {"test": write_when([node.test], rule_set.column)[0]} if node.test else {}
    then = write_answer(node.then, rule_set.outcome)
    return {
        "depth": node.depth,
        **test,
        "then": then,
        **({"steered": True} if node.steered else {}),
        **write_statistics(node.evidence, rule_set.outcome),
    }
