"""Compare what saved rules do on new rows with the figures that were saved with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from rulegen.check.decisions import Decision, decisions
from rulegen.check.findings import Finding, find_faults
from rulegen.check.observation import Observed, UnusualRows
from rulegen.check.periods import Period, review_periods
from rulegen.check.scores import Evaluation, score, score_alerts
from rulegen.model.analysis.drift import ALARM, Drift
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Sample, Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outcomes.significance import binomial_test
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Breach


@dataclass(frozen=True)
class Change:
    """One figure of a rule, as it was saved and on the new rows. Either may be unknown."""

    figure: str  # "coverage", "accuracy", "rate" or "mean"
    before: float | None
    now: float | None
    drifted: bool  # they differ by more than chance explains


@dataclass(frozen=True)
class RuleReview:
    rule: Rule
    statistics: Statistics  # of the new rows that it answers
    coverage: Change
    headline: Change
    audit: RuleAudit | None  # on the new rows, in a list

    @property
    def drifted(self) -> list[Change]:
        return [change for change in (self.coverage, self.headline) if change.drifted]


@dataclass(frozen=True)
class Move:
    """How the headline figure moved, over the rules whose outcome is known then and now."""

    figure: str
    then: float
    now: float
    mix: float  # the part that comes from rows moving between rules
    rates: float  # the part that comes from changes within the rules


@dataclass(frozen=True, kw_only=True)
class Review(Evaluation):
    rule_set: RuleSet
    all_rows: Sample  # which is there even if no row has an outcome
    score_before: float | None  # the accuracy or R² on the rows that the rules were counted on
    value_caught: float | None  # the alerts' share of the value of all cases
    breaches: list[Breach] | None  # None if there are no limits
    rules: list[RuleReview]
    novel: UnusualRows
    fallen: UnusualRows
    fallen_drifted: bool
    lacking_weight: str | None
    move: Move | None
    findings: list[Finding]
    every: str | None  # the length of a period, if the rows have dates
    days: int | None  # that those dates span
    periods: list[Period]

    @cached_property
    def decisions(self) -> list[Decision]:
        return decisions(self.all_rows.outcome, self.all_rows.answered, self.rule_set.task)

    @property
    def unlabelled(self) -> int:
        return self.all_rows.whole.unlabelled

    @property
    def unjudged(self) -> list[str]:
        """The ids of the rules that have no saved figures to compare with."""
        return [reviewed.rule.id for reviewed in self.rules if reviewed.coverage.before is None]

    @property
    def lacks_dates(self) -> bool:
        """Whether a budget for each period cannot be judged, as the rows have no dates."""
        return bool(self.rule_set.task.budget_period) and not self.days

    @property
    def drifted(self) -> bool:
        is_shifted = any(period.shifted for period in self.periods)
        return is_shifted or self.fallen_drifted or any(rule.drifted for rule in self.rules)


def review(observed: Observed) -> Review:
    rule_set, sample, labelled = observed.rule_set, observed.sample, observed.labelled
    # A weighted mean cannot be compared with a plain one.
    comparable = labelled and not (observed.lacking_weight and not rule_set.outcome.classes)
    statistics = observed.statistics
    drift = Drift(rule_set.as_baseline, rule_set.outcome, sample.outcome, statistics, comparable)
    rules = [_review_rule(*pair, observed, drift) for pair in zip(rule_set.body.listed, statistics)]
    timeline = observed.timeline
    days = timeline.days if timeline else None
    return Review(
        source=observed.source,
        target=rule_set.outcome.target,
        rows=drift.whole.volume,
        sample=sample if labelled else None,
        scores=score([observed]) if labelled else None,
        alerts=score_alerts(sample.outcome, sample) if isinstance(sample.outcome, Rate) else None,
        rule_set=rule_set,
        all_rows=sample,
        score_before=_score_before(rule_set),
        value_caught=_value_caught(rule_set, rules) if labelled else None,
        breaches=_breaches(observed, days) if rule_set.task.has_limits else None,
        rules=rules,
        novel=observed.novel,
        fallen=observed.fallen,
        fallen_drifted=drift.in_fallen(observed.fallen.rows),
        lacking_weight=observed.lacking_weight,
        move=_move(observed, rules) if comparable else None,
        findings=[] if rule_set.tree else find_faults(_recounted(observed), labelled),
        every=timeline.every if timeline else None,
        days=days,
        periods=review_periods(observed),
    )


def _review_rule(rule: Rule, rows: Statistics, observed: Observed, drift: Drift) -> RuleReview:
    outcome, name = observed.outcome, observed.rule_set.outcome.HEADLINE
    before = observed.rule_set.figures(rule)
    now = outcome.figures(rule.then, rows, drift.whole) if observed.labelled else {}
    share = outcome.coverage(rows, drift.whole)
    coverage = Change("coverage", before.get("coverage"), share, drift.in_coverage(rule.id))
    headline = Change(name, before.get(name), now.get(name), drift.in_headline(rule.id))
    return RuleReview(rule, rows, coverage, headline, observed.audit.get(rule.id))


def _breaches(observed: Observed, days: int | None) -> list[Breach]:
    """Return the limits that the rows break.

    A budget is a ceiling. A band's share is an aim, which few rows can miss by chance alone.
    """
    rule_set, sample = observed.rule_set, observed.sample
    rows = sample.outcome.effective_volume(sample.whole)

    def is_chance(breach: Breach) -> bool:
        if breach.limit != "share":
            return False
        p_value = binomial_test(breach.actual * rows, rows, breach.allowed)
        return p_value >= ALARM / len(rule_set.task.bands)

    breaches = replace(rule_set, outcome=sample.outcome).breaches(sample.answered, days=days)
    return [breach for breach in breaches if not is_chance(breach)]


def _score_before(rule_set: RuleSet) -> float | None:
    outcome, answered = rule_set.outcome, rule_set.answered
    if answered and isinstance(outcome, Classes):
        return outcome.accuracy(answered)
    if answered and isinstance(outcome, Quantity) and not outcome.exposure:
        return outcome.r2(answered)
    return None


def _value_caught(rule_set: RuleSet, rules: Sequence[RuleReview]) -> float | None:
    if not isinstance(outcome := rule_set.outcome, Rate):
        return None
    audits = [rule.audit for rule in rules if rule.audit and outcome.flags(rule.rule.then)]
    shares = [audit.value for audit in audits if audit.value is not None]
    return round(sum(shares), 9) if shares else None


def _move(observed: Observed, rules: Sequence[RuleReview]) -> Move | None:
    """Split the move. Each rule weighs as much as its rows that have an outcome."""
    rule_set, before, now, remixed = observed.rule_set, [], [], []
    for reviewed in rules:
        headline, saved = reviewed.headline, rule_set.statistics(reviewed.rule)
        if headline.before is None or not (saved and saved.rows):
            continue
        if reviewed.statistics.unlabelled and not reviewed.statistics.rows:
            continue  # its outcome is unknown now, which is no change in the mix
        size_now = float(observed.outcome.size(reviewed.statistics))
        before.append((headline.before, float(rule_set.outcome.size(saved))))
        now.append((headline.now, size_now))
        remixed.append((headline.before, size_now))
    if not any(size for _, size in now):
        return None
    start, end, middle = _weighted_mean(before), _weighted_mean(now), _weighted_mean(remixed)
    return Move(rule_set.outcome.HEADLINE, start, end, middle - start, end - middle)


def _weighted_mean(pairs: Sequence[tuple[float | None, float | None]]) -> float:
    values, weights = zip(*((value, weight) for value, weight in pairs if weight))
    return fmean(values, weights)


def _recounted(observed: Observed) -> RuleSet:
    """Give a list the counts of the new rows."""
    rule_set = replace(observed.rule_set, outcome=observed.outcome)
    rule_set = rule_set.with_statistics(observed.statistics)
    return replace(rule_set, counts=replace(rule_set.counts, audit=observed.audit))
