"""Whether new rows differ from earlier ones: one test, for holdouts, `evaluate` and `refresh`."""

from collections.abc import Collection, Sequence

from rulegen.model.history.log import Baseline
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.outcomes.significance import combined, fisher_test
from rulegen.model.rules.rule import Role

ALARM = 0.01  # the chance of any false alarm in one report


class Drift:
    """For each rule that has a baseline, how often chance would move its figures so far."""

    def __init__(
        self,
        baseline: Baseline | None,
        saved: Outcome,
        outcome: Outcome,
        now: Sequence[Statistics],
        labelled: bool = True,
    ) -> None:
        """`outcome` is that of the new rows, and `now` their evidence for the baseline's rules."""
        self.baseline, self.whole = baseline, total(now)
        self.coverage: dict[str, float] = {}
        self.headline: dict[str, float] = {}
        for rule, own in zip(baseline.rules if baseline else (), now):
            if not (baseline and (before := rule.evidence)):
                continue
            n, m = saved.effective_rows(baseline.whole), outcome.effective_rows(self.whole)
            was, share = saved.coverage(before, baseline.whole), outcome.coverage(own, self.whole)
            self.coverage[rule.id] = fisher_test(was * n, n, share * m, m)
            if labelled and before.rows and own.rows:
                self.headline[rule.id] = outcome.chance(rule.then, outcome.widened(before), own)
        # Bonferroni's correction: each rule's coverage and headline, and the fallbacks' coverage.
        self.level = ALARM / (len(self.coverage) * (2 if labelled else 1) + 1)

    def in_coverage(self, rule_id: str) -> bool:
        return self.coverage.get(rule_id, 1) < self.level

    def in_headline(self, rule_id: str) -> bool:
        return self.headline.get(rule_id, 1) < self.level

    def in_fallen(self, rows: int) -> bool:
        """Given how many now fall to a fallback or, in a list, have something new."""
        if not self.baseline:
            return False
        whole, rules = self.baseline
        usual = [rule.evidence for rule in rules if rule.role not in (Role.GUARD, Role.FALLBACK)]
        then = whole.rows - sum(own.rows for own in usual if own) if all(usual) else 0
        return fisher_test(then, whole.rows, rows, self.whole.rows) < self.level

    def together(self, ids: Collection[str]) -> float:
        """The chance for these rules as a group, in which a slow drift shows first."""
        return combined([self.headline[own] for own in ids if own in self.headline])
