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
        )
        self._in_fallen = drift.in_fallen(fallen)
        self._judged_ids = {rule.id for rule in judged.all_rules}
        self._drifted_since_edit = self._drifted_unjudged_rules(rule_set, rows)
        self.anywhere = self.among([*drift.coverage, *self._drifted_since_edit])

    def _drifted_unjudged_rules(self, rule_set: RuleSet, rows: NewRows) -> set[str]:
        """The baseline lacks a rule that an edit made, so compare that with its own figures."""
        ids = [rule.id for rule in rule_set.body.listed if self.is_unjudged(rule.id)]
        if not (ids and (present := rule_set.as_baseline)):
            return set()
        now = rows.dataset.tally(rule_set.draft(present.body))
        drift = Drift(present, rule_set.outcome, rows.outcome, now)
        return set(filter(drift.in_headline, ids))

    def is_unjudged(self, rule_id: str) -> bool:
        """Whether an edit made this rule after the rules were last judged."""
        return rule_id not in self._judged_ids

    def puts_in_doubt(self, ids: list[str]) -> bool:
        """Whether the answer of these rules must be tested against the new rows."""
        return self.among(ids) or any(map(self.is_unjudged, ids))

    def in_rule(self, rule_id: str) -> bool:
        since_baseline = self._drift.in_coverage(rule_id) or self._drift.in_headline(rule_id)
        return since_baseline or rule_id in self._drifted_since_edit

    def among(self, ids: list[str]) -> bool:
        """Whether any of these rules has drifted, or all of them have together."""
        return self._in_fallen or self._in_rules(ids)

    def _in_rules(self, ids: list[str]) -> bool:
        is_slow_drift = self._drift.together(ids) < GROUP_LEVEL
        return self._everywhere or any(map(self.in_rule, ids)) or is_slow_drift

    def stable(self, rules: Sequence[Rule]) -> list[Rule]:
        """The rules that have not drifted, provided that the drift is confined to the others.

        Any large tree sends more of the new rows to its fallbacks, so that alone does not count.
        """
        others = [rule for rule in rules if not self.in_rule(rule.id)]
        return [] if self._in_rules([rule.id for rule in others]) else others
