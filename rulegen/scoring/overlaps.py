"""What the rules of a list would answer without each other. A set of rows is a bitset."""

from collections import defaultdict
from functools import reduce

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Statistics
from rulegen.model.rules.rule import Role, RuleAudit
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import bitsets, first_matches
from rulegen.table.features import Table


class Answers:
    """The rows that get each answer from some rules."""

    def __init__(self, none: Array) -> None:
        self.rows: dict[Label, Array] = defaultdict(none.copy)

    def put_first(self, matches: Array, then: Label) -> None:
        others = ~matches
        for rows in self.rows.values():
            rows &= others
        self.rows[then] |= matches


def reaches_in(table: Table, rule_set: RuleSet) -> list[RuleAudit]:
    """From the last rule up, as a rule's rows would fall to those below it."""
    size, response, passed = len(table), table.response, bitsets(table.feature)
    first = first_matches(rule_set, table.feature, size)
    first = first.astype(np.min_scalar_type(len(rule_set.all_rules)))
    every = np.packbits(np.ones(size, dtype=bool))
    below, kept_below = Answers(every & 0), Answers(every & 0)

    def evidence(bits: Array) -> Statistics:
        rows = np.flatnonzero(np.unpackbits(bits, count=size).view(bool))
        return response.take(rows).statistics()

    found = []
    for j, rule in reversed(list(enumerate(rule_set.all_rules))):
        matches = reduce(np.bitwise_and, map(passed, rule.when), every)
        own, may_go = np.packbits(first == j), rule.role in (Role.ADDED, Role.LEARNED)
        spare = may_go and not (own & ~kept_below.rows[rule.then]).any()
        if j < len(rule_set.rules):
            found.append(
                RuleAudit(evidence(matches), evidence(own & ~below.rows[rule.then]), spare)
            )
        below.put_first(matches, rule.then)
        if not spare:
            kept_below.put_first(matches, rule.then)
    return found[::-1]
