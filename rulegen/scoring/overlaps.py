"""What the rules of a list would answer without each other. A set of rows is a bitset."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.columns.column import Label
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Statistics
from rulegen.model.rules.rule import Role
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import Bitsets, packed


class Answers:
    """The rows that get each answer from a list of rules, which is built from its end."""

    def __init__(self, all_rows: Array) -> None:
        self.rows: dict[Label, Array] = defaultdict(lambda: np.zeros_like(all_rows))

    def put_first(self, matches: Array, then: Label) -> None:
        others = ~matches
        for rows in self.rows.values():
            rows &= others
        self.rows[then] |= matches


def audit_in_memory(
    bitsets: Bitsets, rule_set: RuleSet, statistics: Callable[[Array], Statistics]
) -> list[RuleAudit]:
    """Audit each rule of a list: the rows that it matches, and those that it alone decides.

    The rules are taken from the last one up, as a dropped rule's rows fall to those below it.
    `statistics` counts the rows of a bitset.
    """
    first_match = bitsets.first_matches(rule_set)
    first_match = first_match.astype(np.min_scalar_type(len(rule_set.all_rules)))
    below, kept_below = Answers(bitsets.all_rows), Answers(bitsets.all_rows)
    audits = []
    for position, rule in reversed(list(enumerate(rule_set.all_rules))):
        matches = bitsets.passing(rule.when)
        answered = matches & packed(first_match == position)
        may_be_dropped = rule.role in (Role.ADDED, Role.LEARNED)
        is_redundant = may_be_dropped and not (answered & ~kept_below.rows[rule.then]).any()
        if position < len(rule_set.rules):
            decided = answered & ~below.rows[rule.then]
            audits.append(RuleAudit(statistics(matches), statistics(decided), is_redundant))
        below.put_first(matches, rule.then)
        if not is_redundant:
            kept_below.put_first(matches, rule.then)
    return audits[::-1]
