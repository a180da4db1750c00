"""How much each column matters to a rule set."""

from collections import defaultdict

from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.ruleset import RuleSet


def importance(rule_set: RuleSet) -> list[tuple[str, float]]:
    """Each column's share of the impurity removed. A list's rule shares its own equally."""
    if not (rule_set.whole and (answered := rule_set.body.answered)):
        return []
    impurity = rule_set.outcome.impurity
    at_first = impurity(rule_set.whole) or 1

    def gain(*parts: Statistics) -> float:
        return round((impurity(total(parts)) - sum(map(impurity, parts))) / at_first, 9)

    gains: dict[str, float] = defaultdict(float)
    if rule_set.tree:
        for node in rule_set.tree.nodes:
            if node.children:
                gains[node.column] += gain(
                    *(child.evidence for child in node.children if child.evidence)
                )
    else:
        later = answered[-1][1]
        for rule, (_, own) in reversed(list(zip(rule_set.body.listed, answered[:-1]))):
            for test in rule.when:
                gains[test.column] += gain(own, later) / len(rule.when)
            later += own
    shares = [(name, own / sum(gains.values())) for name, own in gains.items() if own > 1e-9]
    return sorted(shares, key=lambda item: -item[1])
