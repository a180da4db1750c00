"""A rule set as the plain data of a rule file."""

from typing import Any

from rulegen.model.columns.column import Column, Spelling
from rulegen.model.history.events import SplitChosen
from rulegen.model.language.words import expression
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile import keys
from rulegen.rulefile.expected import write_expected
from rulegen.rulefile.groups import write_groups
from rulegen.rulefile.history import write_history
from rulegen.rulefile.holdout import write_holdout
from rulegen.rulefile.options import write_options
from rulegen.rulefile.outlook import write_outlook
from rulegen.rulefile.provenance import write_provenance
from rulegen.rulefile.rules import write_rule
from rulegen.rulefile.statistics import write_statistics
from rulegen.rulefile.values import write_answer, write_when


def document(rule_set: RuleSet) -> dict[str, Any]:
    outcome, counts, unknown = rule_set.outcome, rule_set.counts, rule_set.unknown
    is_partly_counted = rule_set.whole and not rule_set.answered
    return {
        "format": keys.FORMAT,
        "version": keys.NEWEST,
        **({} if outcome.classes else {"outcome": "quantity"}),
        **({"medians": True} if getattr(outcome, "medians", False) else {}),
        "target": outcome.target,
        "target_by_default": rule_set.recipe.target_by_default,
        "classes": list(outcome.classes),
        **({"actions": list(outcome.actions)} if outcome.actions else {}),
        "ordered": rule_set.body.ordered or bool(rule_set.body.added),
        "recounted": counts.recounted,
        **({"edited_by_hand": True} if rule_set.history.edited_by_hand else {}),
        "options": write_options(rule_set),
        "fingerprint": rule_set.fingerprint,
        **write_expected(rule_set.expected),
        **write_holdout(rule_set.recipe.holdout),
        **write_provenance(rule_set),
        "last_id": rule_set.last_id,
        **({"last_node_id": rule_set.last_node_id} if rule_set.last_node_id else {}),
        **({} if unknown is None else {"on_unknown": write_answer(unknown, outcome)}),
        **({"whole": write_statistics(rule_set.whole, outcome)} if is_partly_counted else {}),
        "columns": [_column(column) for column in rule_set.columns],
        "rules": [_rule(rule, rule_set, Role.LEARNED) for rule in rule_set.rules],
        "fallbacks": [_rule(rule, rule_set, Role.FALLBACK) for rule in rule_set.fallbacks],
        "tree": [_node(node, rule_set) for node in rule_set.body.nodes],
        **({"days": counts.days} if counts.days else {}),
        **write_groups(outcome),
        **write_outlook(rule_set.outlook),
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
    return write_rule(rule, rule_set, rule_set, usual) | known


def _node(node: Node, rule_set: RuleSet) -> dict[str, Any]:
    test = {"test": write_when([node.test], rule_set.column)[0]} if node.test else {}
    then = write_answer(node.then, rule_set.outcome)
    return {
        "id": node.id,
        "depth": node.depth,
        **test,
        "then": then,
        **({"steered": True} if rule_set.history.find(SplitChosen, node.id) else {}),
        **write_statistics(rule_set.statistics(node), rule_set.outcome),
    }
