"""How much each column matters to a rule set."""

from collections import defaultdict

from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.ruleset import RuleSet


def importance(rule_set: RuleSet) -> list[tuple[str, float]]:
    """Each column's share of the impurity that the rules remove, largest first.

    A list's rule shares its gain equally among its conditions.
    """
    if not (rule_set.whole and rule_set.answered):
        return []
    impurity, statistics = rule_set.outcome.impurity, rule_set.counts.statistics
    at_first = impurity(rule_set.whole) or 1

    def gain(*parts: Statistics) -> float:
        return round((impurity(total(parts)) - sum(map(impurity, parts))) / at_first, 9)

    gains: dict[str, float] = defaultdict(float)
    if rule_set.tree:
        for node in rule_set.tree.nodes:
            if node.children:
                gains[node.column] += gain(*(statistics[child.id] for child in node.children))
    else:
        *rules, last = rule_set.all_rules
        later = statistics[last.id]
        for rule in reversed(rules):
            for test in rule.when:
                gains[test.column] += gain(statistics[rule.id], later) / len(rule.when)
            later += statistics[rule.id]
    shares = [(name, part / sum(gains.values())) for name, part in gains.items() if part > 1e-9]
    return sorted(shares, key=lambda item: -item[1])
