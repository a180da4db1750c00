"""The first question of a refresh: do these rows differ from the earlier ones?"""

from collections.abc import Sequence

from rulegen.model.analysis.drift import Drift
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import NewRows

SEVERAL_TIMES = 3  # a table this many times as large may show what the earlier one could not
GROUP_LEVEL = 0.05  # the significance level for a group of rules that drift together


class DriftCheck:
    """Whether the rows differ from those on which the rules were last judged, and where."""

    def __init__(self, rule_set: RuleSet, rows: NewRows) -> None:
        earlier, baseline = rule_set.history.baseline, rule_set.baseline
        judged = rule_set.draft(earlier.body) if earlier else rule_set
        now = rows.dataset.tally(judged)
        self._drift = drift = Drift(baseline, rule_set.outcome, rows.outcome, now)
        self.whole = drift.whole  # the statistics of the new rows
        fallen = sum(
            s.volume for rule, s in zip(judged.all_rules, now) if rule.role is Role.FALLBACK
        )
        whole_then = baseline and baseline.counts.whole
        self._everywhere = (
            not (whole_then and drift.coverage)
            or drift.whole.rows >= SEVERAL_TIMES * whole_then.rows
            or drift.in_fallen(fallen)
        )
        self.anywhere = self.among(list(drift.coverage))

    def in_rule(self, rule_id: str) -> bool:
        return self._drift.in_coverage(rule_id) or self._drift.in_headline(rule_id)

    def among(self, ids: list[str]) -> bool:
        """Whether any of these rules has drifted, or all of them have together."""
        is_slow_drift = self._drift.together(ids) < GROUP_LEVEL
        return self._everywhere or any(map(self.in_rule, ids)) or is_slow_drift

    def stable(self, rules: Sequence[Rule]) -> list[Rule]:
        """The rules that have not drifted, provided that the drift is confined to the others."""
        others = [rule for rule in rules if not self.in_rule(rule.id)]
        return [] if self.among([rule.id for rule in others]) else others
