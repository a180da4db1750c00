"""Whether new rows differ from earlier ones: one test, for holdouts, `evaluate` and `refresh`."""

from collections.abc import Collection, Sequence

from rulegen.model.history.log import Snapshot
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.outcomes.significance import combined, fisher_test
from rulegen.model.rules.rule import Role

ALARM = 0.01  # the chance of any false alarm in one report


class Drift:
    """The p-value of the change in each rule's coverage, and in its headline figure."""

    def __init__(
        self,
        baseline: Snapshot | None,
        saved: Outcome,
        outcome: Outcome,
        now: Sequence[Statistics],
        labelled: bool = True,
    ) -> None:
        """`now` has the new rows that each of the baseline's rules answers.

        `saved` is the baseline's outcome, and `outcome` that of the new rows.
        """
        self.baseline, self.whole = baseline, total(now)
        self._design_effect = saved.design_effect
        self.coverage: dict[str, float] = {}
        self.headline: dict[str, float] = {}
        if baseline and (whole_then := baseline.counts.whole):
            rows_then, rows_now = (
                saved.effective_volume(whole_then),
                outcome.effective_volume(self.whole),
            )
            for rule, after in zip(baseline.rules, now):
                if not (before := baseline.statistics(rule)):
                    continue
                covered_then = saved.coverage(before, whole_then) * rows_then
                covered_now = outcome.coverage(after, self.whole) * rows_now
                self.coverage[rule.id] = fisher_test(covered_then, rows_then, covered_now, rows_now)
                if labelled and before.rows and after.rows:
                    before = outcome.widened(before)
                    self.headline[rule.id] = outcome.change_p_value(rule.then, before, after)
        # Bonferroni's correction: each rule's coverage and headline, and the fallbacks' coverage.
        self.level = ALARM / (len(self.coverage) * (2 if labelled else 1) + 1)

    def in_coverage(self, rule_id: str) -> bool:
        return self.coverage.get(rule_id, 1) < self.level

    def in_headline(self, rule_id: str) -> bool:
        return self.headline.get(rule_id, 1) < self.level

    def in_fallen(self, fallen_now: int) -> bool:
        """Whether the rows that reach a fallback or, in a list, have something new have drifted."""
        if not (self.baseline and (whole_then := self.baseline.counts.whole)):
            return False
        usual = [
            self.baseline.statistics(rule)
            for rule in self.baseline.rules
            if rule.role not in (Role.GUARD, Role.FALLBACK)
        ]
        fallen_then = whole_then.volume - sum(s.volume for s in usual if s) if all(usual) else 0
        counts = fallen_then, whole_then.volume, fallen_now, self.whole.volume
        return fisher_test(*(rows / self._design_effect for rows in counts)) < self.level

    def together(self, ids: Collection[str]) -> float:
        """The p-value for these rules as a group, in which a slow drift shows first."""
        return combined([self.headline[key] for key in ids if key in self.headline])
