"""The statistics of one table for each rule and node, and which of them outlive an edit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rulegen.model.outcomes.base import Answered, Statistics, total
from rulegen.model.predicates.regions import Space, When
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.rules import Rules
from rulegen.model.rules.tree import Node


class RuleAudit(NamedTuple):
    """What one rule of a list contributes, given that other rules overlap it."""

    matches: Statistics  # the rows that pass it, wherever it stands
    changed: Statistics  # the rows that would get another answer without it
    spare: bool = False  # all rules with this mark can go together, and no row changes answer
    value: float | None = None  # the share of the cases' value in the rows that it answers
    value_alone: float | None = None  # and in all the rows that it matches


@dataclass(frozen=True)
class Counts:
    """Counts are replaced whole, never patched, and `RuleSet` refuses those of other rules."""

    fingerprint: str = ""  # of the rules that were counted
    whole: Statistics | None = None  # the whole table
    # By the id of a rule or node. One that is absent is unknown. A tree's fallback has the
    # statistics of its whole node, and any other rule those of the rows that it answers.
    statistics: Mapping[str, Statistics] = field(default_factory=dict)
    audit: Mapping[str, RuleAudit] = field(default_factory=dict)  # by id, for a list
    days: int | None = None  # how many the rows span, where alerts have a time column
    recounted: bool = False  # the table may be another than the one that was learned from

    @classmethod
    def of(
        cls, rules: Rules, statistics: Sequence[Statistics | None], whole: Statistics | None = None
    ) -> "Counts":
        """`statistics` follow `counted_parts`. `whole` is needed only where some are unknown."""
        by_id = {}
        for part, counted in zip(counted_parts(rules), statistics):
            if counted:
                by_id[part.id] = counted
                if isinstance(part, Node) and part.fallback:
                    by_id[part.fallback.id] = counted
        counts = cls(rules.fingerprint, whole, by_id)
        if answered := counts.answered(rules):
            return replace(counts, whole=total(rows for _, rows in answered))
        return counts

    def answered(self, rules: Rules) -> Answered | None:
        """Each answer with the rows that get it, or None if any part's rows are unknown."""
        known = self.statistics
        if not all(part.id in known for part in counted_parts(rules)):
            return None
        answered = [(rule.then, known[rule.id]) for rule in rules.body.in_order]
        # On other rows than training's, some stop at an inner node and get its fallback.
        for node in rules.body.nodes:
            rows, below = known[node.id], [known[child.id] for child in node.children]
            answered.append((node.rule.then, rows - total(below) if below else rows))
        return answered

    def converted(self, convert: Callable[[Statistics], Statistics]) -> "Counts":
        """The counts of the same rows for another outcome, such as one with a further class."""
        return replace(
            self,
            whole=self.whole and convert(self.whole),
            statistics={key: convert(rows) for key, rows in self.statistics.items()},
            audit={
                key: audit._replace(matches=convert(audit.matches), changed=convert(audit.changed))
                for key, audit in self.audit.items()
            },
        )

    def carried_over(self, old: Rules, new: Rules) -> "Counts":
        """The counts that provably hold for changed rules, without the table.

        A rule or node keeps its statistics if the change cannot move a row into it or out of it.
        """
        if not self.whole:
            return Counts(recounted=self.recounted)
        space, moved = Space(new.columns), list[When]()

        def is_untouched(when: When) -> bool:
            return all(space.meet({}, [*when, *rows]) is None for rows in moved)

        statistics: list[Statistics | None] = []
        for before, rule in _aligned(old.body.in_order, new.body.in_order):
            rows = self.statistics.get(before.id) if before else None
            if before and rule and before.when == rule.when:
                statistics.append(rows if is_untouched(rule.when) else None)
            elif before and rule:
                moved += _in_one_only(space, before.when, rule.when)
                statistics.append(None)
            elif rule and self._matches_nothing(rule):
                statistics.append(self.whole - self.whole)
            elif rule:
                moved.append(rule.when)
                statistics.append(None)
            elif before and not (rows and rows.volume == 0):
                moved.append(before.when)
        by_path = {frozenset(node.when): self.statistics.get(node.id) for node in old.body.nodes}
        for node in new.body.nodes:
            statistics.append(
                by_path.get(frozenset(node.when)) if is_untouched(node.when) else None
            )
        # A list's last rule takes the rest. Saved weights are rounded, so only counts subtract.
        is_exact = all(isinstance(part, int) for part in self.whole.sums)
        if is_exact and not new.tree and not statistics[-1] and all(statistics[:-1]):
            none = self.whole - self.whole
            statistics[-1] = self.whole - total([none, *filter(None, statistics)])
        counts = Counts.of(new, statistics, self.whole)
        audit = self.audit if self.same_decisions(old, new) else {}
        return replace(counts, audit=audit, days=self.days, recounted=self.recounted)

    def same_decisions(self, old: Rules, new: Rules) -> bool:
        """Whether both have the same rules, apart from names and rules that match no row."""
        before, after = (
            [(r.id, r.when, r.then) for r in rules.all_rules if not self._matches_nothing(r)]
            for rules in (old, new)
        )
        return before == after

    def _matches_nothing(self, rule: Rule) -> bool:
        """A guard passes only what training never had."""
        return rule.role is Role.GUARD and not self.recounted


def counted_parts(rules: Rules) -> list[Rule | Node]:
    """What has statistics: a list's rules, or a tree's added rules and then its nodes."""
    return [*rules.body.in_order, *rules.body.nodes]


def _aligned(old: Sequence[Rule], new: Sequence[Rule]) -> Iterator[tuple[Rule | None, Rule | None]]:
    """Pair rules by id, in order. One that was dropped or added is paired with None."""
    position = {rule.id: j for j, rule in enumerate(old)}
    unpaired = 0
    for rule in new:
        if (j := position.get(rule.id, -1)) < unpaired:
            yield None, rule
        else:
            yield from ((dropped, None) for dropped in old[unpaired:j])
            yield old[j], rule
            unpaired = j + 1
    yield from ((dropped, None) for dropped in old[unpaired:])


def _in_one_only(space: Space, first: When, second: When) -> Iterator[When]:
    """Conjunctions that together pass the rows on which these two differ."""
    for inside, outside in ((first, second), (second, first)):
        if (box := space.meet({}, inside)) is not None:
            yield from (list(part.values()) for part in space.outside(box, [outside]))
