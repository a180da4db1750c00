"""Count rules on rows that stay in memory, so that only the rules that have changed are counted.

A rule's rows are known by the conditions that select them, not by its id. So nothing goes stale,
and an undone edit finds its figures again.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.recent import Recent
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.regions import When
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import Bitsets, Features, row_numbers
from rulegen.scoring.overlaps import audit_in_memory
from rulegen.table.response import Response

BITSET_BYTES = 128 * 2**20
MOST_STATISTICS = 50_000


class Reach(NamedTuple):
    """The rows that one rule answers."""

    earlier: int  # a number that stands for the conditions of the rules that are tried before it
    whens: tuple[When, ...]  # a row must pass one of these


class CachedTallies:
    def __init__(self, features: Features, response: Response) -> None:
        self._response = response
        remembered = 8 * BITSET_BYTES // max(len(response), 8_000)
        self.bitsets = Bitsets((features, len(response)), remembered=remembered)
        self._statistics = Recent[Statistics](MOST_STATISTICS)
        self._audits = Recent[list[RuleAudit]](MOST_STATISTICS, len)
        self._sequence_numbers, self._next_number = Recent[int](MOST_STATISTICS), count(1)

    def reaches(self, rule_set: RuleSet) -> list[Reach]:
        """Describe the rows of each rule and fallback."""
        reaches, earlier = [], 0
        for rule in rule_set.body.in_order:
            reaches.append(Reach(earlier, (rule.when,)))
            earlier = self._sequence_numbers.get((earlier, rule.when), self._next_number.__next__)
        stopping: dict[str, list[When]] = {r.id: [] for r in rule_set.all_rules[len(reaches) :]}
        for node in rule_set.body.nodes:
            if not node.children:
                stopping[node.rule.id].append(node.when)
            elif node.escape:
                stopping[node.rule.id].append((*node.when, node.escape))
        return reaches + [Reach(earlier, tuple(whens)) for whens in stopping.values()]

    def _rows(
        self, rule_set: RuleSet, reaches: Sequence[Reach], positions: Sequence[int], among: Array
    ) -> Iterator[Array]:
        """Yield the bitset of each rule at these positions, which must be in order."""
        in_order, unanswered, tried = rule_set.body.in_order, among, 0
        for position in positions:
            for rule in in_order[tried:position]:
                unanswered = unanswered & ~self.bitsets.passing(rule.when)
            tried = position
            passed = np.zeros_like(unanswered)
            for when in reaches[position].whens:
                passed |= self.bitsets.passing(when)
            yield passed & unanswered

    def _count(self, rows: Array, group: Array, groups: int) -> list[Statistics]:
        """Tally some rows, with the very figures that tallying all of them would give."""
        centre = self._response.centre
        return self._response.take(rows).tally(group, groups, centre)

    def tally(self, rule_set: RuleSet) -> list[Statistics]:
        return self._tally(rule_set, self.reaches(rule_set))

    def _tally(self, rule_set: RuleSet, reaches: Sequence[Reach]) -> list[Statistics]:
        known = {j: rows for j, key in enumerate(reaches) if (rows := self._statistics.find(key))}
        if unknown := [j for j in range(len(reaches)) if j not in known]:
            bitsets = self._rows(rule_set, reaches, unknown, self.bitsets.all_rows)
            parts = list(map(row_numbers, bitsets))
            group = np.repeat(np.arange(len(parts)), list(map(len, parts)))
            for j, rows in zip(unknown, self._count(np.concatenate(parts), group, len(parts))):
                known[j] = self._statistics.store(reaches[j], rows)
        return [known[j] for j in range(len(reaches))]

    def flows(self, old: RuleSet, new: RuleSet) -> dict[tuple[int, int], Statistics]:
        """Return what `Dataset.flows` does, counting only where old rules' rows are mixed."""
        before, after = self.reaches(old), self.reaches(new)
        statistics = self._tally(new, after)
        sources = _only_sources(old, new, before, after)
        answering = [k for k, rows in enumerate(statistics) if rows.volume]
        flows = {(sources[k], k): statistics[k] for k in answering if k in sources}
        if not (changed := [k for k in answering if k not in sources]):
            return dict(sorted(flows.items()))
        all_rows, kept = self.bitsets.all_rows, set(after)
        moved = reduce(np.bitwise_or, self._rows(new, after, changed, all_rows))
        gone = [j for j, reach in enumerate(before) if reach not in kept]
        origin = np.zeros(len(self._response), dtype=np.min_scalar_type(len(before)))
        for j, bitset in zip(gone, self._rows(old, before, gone, moved)):
            origin[row_numbers(bitset)] = j
        for k, bitset in zip(changed, self._rows(new, after, changed, all_rows)):
            origins = origin.take(rows := row_numbers(bitset))
            if origins.min() == origins.max():
                flows[int(origins[0]), k] = statistics[k]
            else:
                parts = self._count(rows, origins.astype(np.intp), len(before))
                flows |= {(j, k): part for j, part in enumerate(parts) if part.volume}
        return dict(sorted(flows.items()))

    def audit(self, rule_set: RuleSet) -> list[RuleAudit]:
        def statistics(bitset: Array) -> Statistics:
            def count_rows() -> Statistics:
                return self._response.take(row_numbers(bitset)).statistics()

            return self._statistics.get(hashlib.sha256(bitset.data).digest(), count_rows)

        key = tuple((rule.when, rule.then, rule.role) for rule in rule_set.all_rules)
        audits = self._audits.get(key, lambda: audit_in_memory(self.bitsets, rule_set, statistics))
        return list(audits)


def _only_sources(
    old: RuleSet, new: RuleSet, before: Sequence[Reach], after: Sequence[Reach]
) -> dict[int, int]:
    """For the positions of some new rules, return the one old rule that had all their rows.

    It has the same conditions, and each rule that was tried before it is still tried first.
    """
    first_tried = {rule.when: k for k, rule in reversed(list(enumerate(new.body.in_order)))}
    new_positions = (first_tried.get(rule.when, len(after)) for rule in old.body.in_order)
    latest = list(accumulate(new_positions, max, initial=-1))
    old_position = {reach.whens: j for j, reach in reversed(list(enumerate(before)))}
    return {
        k: j
        for k, reach in enumerate(after)
        if (j := old_position.get(reach.whens)) is not None and latest[min(j, len(latest) - 1)] < k
    }
