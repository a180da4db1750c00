"""Give saved rules the evidence of a table, wherever it is."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import DecisionList
from rulegen.model.rules.tree import build_tree
from rulegen.model.ruleset import RuleSet


def counted(rule_set: RuleSet, tally: Callable[[RuleSet], list[Statistics]]) -> RuleSet:
    """`tally` gives the evidence of the rows that each rule and fallback of a rule set answers."""
    rule_set, tree = replace(rule_set, known_whole=None), rule_set.tree
    if not tree:
        body = DecisionList(rule_set.rules, rule_set.fallbacks)
        return replace(rule_set, body=body.with_evidence(tally(rule_set)))
    # With a fallback at every node, the tally shows where each row stops.
    specs = [node.spec for node in tree.nodes]
    full = build_tree(specs, rule_set.column, True, None, count(rule_set.last_id + 1))
    asked = replace(rule_set, body=replace(full, added=tree.added))
    stopped = {rule.id: own for rule, own in zip(asked.all_rules, tally(asked))}
    reached: dict[int, Statistics] = {}
    for node in reversed(full.nodes):
        own = [stopped[rule.id] for rule in (node.spec.rule, node.fallback) if rule]
        reached[id(node)] = total([*own, *(reached[id(child)] for child in node.children)])
    specs = [spec._replace(evidence=reached[id(node)]) for spec, node in zip(specs, full.nodes)]
    return rule_set.with_tree(specs, [replace(r, evidence=stopped[r.id]) for r in tree.added])
