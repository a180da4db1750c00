"""How much each column matters to a rule set."""

from collections import defaultdict

import numpy as np

from rulegen.learner.objectives import objective_for
from rulegen.model.outcomes import Evidence, total
from rulegen.model.ruleset import RuleSet


def importance(rule_set: RuleSet) -> list[tuple[str, float]]:
    """Each column's share of the impurity removed. A list's rule shares its own equally."""
    if not (rule_set.whole and (answered := rule_set.body.answered)):
        return []
    objective = objective_for(rule_set.outcome, np.array(rule_set.whole.sums))

    def gain(*parts: Evidence) -> float:
        before, *after = (objective.impurity(np.array(e.sums)) for e in (total(parts), *parts))
        return round(float(before - sum(after)), 9)

    gains: dict[str, float] = defaultdict(float)
    if rule_set.tree:
        for node in rule_set.tree.nodes:
            if node.children:
                gains[node.column] += gain(*(child.evidence for child in node.children))
    else:
        later = answered[-1][1]
        for rule, (_, own) in reversed(list(zip(rule_set.body.listed, answered[:-1]))):
            for test in rule.when:
                gains[test.column] += gain(own, later) / len(rule.when)
            later += own
    shares = [(name, own / sum(gains.values())) for name, own in gains.items() if own > 1e-9]
    return sorted(shares, key=lambda item: -item[1])
