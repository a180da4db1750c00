"""The first question of a refresh: do these rows differ from the earlier ones?"""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.model.analysis.drift import Drift
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import NewRows

SEVERAL_TIMES = 3  # as many rows are news in themselves
TOGETHER = 0.05  # how seldom chance must move a group of rules so far


class News:
    """Whether the rows differ from those on which the rules were last judged, and where."""

    def __init__(self, rule_set: RuleSet, rows: NewRows) -> None:
        kept, baseline = rule_set.kept_baseline, rule_set.baseline
        judged = replace(rule_set, body=kept.body) if kept else rule_set
        now = rows.dataset.tally(judged)
        self.drift = drift = Drift(baseline, rule_set.outcome, rows.outcome, now)
        fallen = (own for rule, own in zip(judged.all_rules, now) if rule.role is Role.FALLBACK)
        self._everywhere = (
            not (baseline and drift.coverage)
            or drift.whole.rows >= SEVERAL_TIMES * baseline.whole.rows
            or drift.in_fallen(sum(own.rows for own in fallen))
        )
        self.anywhere = self.about(list(drift.coverage))

    def drifted(self, rule_id: str) -> bool:
        return self.drift.in_coverage(rule_id) or self.drift.in_headline(rule_id)

    def about(self, ids: list[str]) -> bool:
        return (
            self._everywhere or any(map(self.drifted, ids)) or self.drift.together(ids) < TOGETHER
        )

    def quiet(self, rules: Sequence[Rule]) -> list[Rule]:
        """Those without news, where it is confined to a few others."""
        found = [rule for rule in rules if not self.drifted(rule.id)]
        return [] if self.about([rule.id for rule in found]) else found
