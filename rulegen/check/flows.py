"""How the rows of a table go from old rules to new ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Outcome, Statistics, total
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

Side = Literal["old", "new"]


def same_answer(old: Label, new: Label) -> bool:
    """Compare two answers. Unlike in Python, true is not 1."""
    return old == new and isinstance(old, bool) == isinstance(new, bool)


@dataclass(frozen=True)
class Flow:
    """The rows that one old rule answered, and that one new rule answers."""

    old: Rule
    new: Rule
    rows: int  # with or without an outcome
    statistics: Statistics | None  # of their actual outcomes, if the table has those

    @property
    def changes_answer(self) -> bool:
        return not same_answer(self.old.then, self.new.then)


@dataclass(frozen=True)
class Impact:
    """What a change of rules does to one table. Each row is in exactly one flow."""

    flows: Sequence[Flow]
    outcome: Outcome | None  # what the flows' statistics measure, if they have any

    @property
    def rows(self) -> int:
        return sum(flow.rows for flow in self.flows)

    @property
    def changed_rows(self) -> int:
        return sum(flow.rows for flow in self.flows if flow.changes_answer)

    def rows_by_rule(self, side: Side) -> Counter[str]:
        rows = Counter[str]()
        for flow in self.flows:
            rows[getattr(flow, side).id] += flow.rows
        return rows

    def statistics_by_rule(self, side: Side) -> dict[Rule, Statistics]:
        parts = defaultdict(list)
        for flow in self.flows:
            if flow.statistics:
                parts[getattr(flow, side)].append(flow.statistics)
        return {rule: total(statistics) for rule, statistics in parts.items()}

    def answered(self, side: Side) -> Answered:
        return [(rule.then, rows) for rule, rows in self.statistics_by_rule(side).items()]


def recorded_impact(rule_set: RuleSet) -> Impact | None:
    """Return what the last edit or refresh counted, or None if it had no rows."""
    if not ((step := rule_set.history.changes) and step.flows):
        return None
    rules_before = {rule.id: rule for rule in step.before.rules}
    rules_after = {rule.id: rule for rule in rule_set.all_rules}
    flows = [
        Flow(rules_before[old_id], rules_after[new_id], statistics.volume, statistics)
        for (old_id, new_id), statistics in step.flows.items()
    ]
    return Impact(flows, rule_set.outcome)
