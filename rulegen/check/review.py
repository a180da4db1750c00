"""Compare what saved rules do on new rows with the figures that were saved with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from rulegen.check.findings import Finding, find_faults
from rulegen.check.observation import Observed, UnusualRows
from rulegen.check.scores import AlertScores, Evaluation, score, score_alerts
from rulegen.model.analysis.drift import Drift
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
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
    """How the headline figure moved, over the rules that had rows before."""

    figure: str
    then: float
    now: float
    mix: float  # the part that comes from rows moving between rules
    rates: float  # the part that comes from changes within the rules


@dataclass(frozen=True, kw_only=True)
class Review(Evaluation):
    rule_set: RuleSet
    score_before: float | None  # the accuracy or R² on the rows that the rules were counted on
    value_caught: float | None  # the alerts' share of the value of all cases
    breaches: list[Breach] | None  # None if there are no limits, or no outcomes to judge them by
    rules: list[RuleReview]
    novel: UnusualRows
    fallen: UnusualRows
    fallen_drifted: bool
    lacking_weight: str | None
    move: Move | None
    findings: list[Finding]

    @property
    def can_be_judged(self) -> bool:
        """Whether the rules have saved figures to compare with."""
        return any(rule.coverage.before is not None for rule in self.rules)

    @property
    def drifted(self) -> bool:
        return self.fallen_drifted or any(rule.drifted for rule in self.rules)


def review(observed: Observed) -> Review:
    rule_set, sample, labelled = observed.rule_set, observed.sample, observed.labelled
    # A weighted mean cannot be compared with a plain one.
    comparable = labelled and not (observed.lacking_weight and not rule_set.outcome.classes)
    statistics = observed.statistics
    drift = Drift(rule_set.as_baseline, rule_set.outcome, sample.outcome, statistics, comparable)
    rules = [_review_rule(*pair, observed, drift) for pair in zip(rule_set.body.listed, statistics)]
    has_limits = labelled and rule_set.task.has_limits
    return Review(
        source=observed.source,
        target=rule_set.outcome.target,
        rows=drift.whole.rows,
        sample=sample if labelled else None,
        scores=score([observed]) if labelled else None,
        alerts=_alerts(observed),
        rule_set=rule_set,
        score_before=_score_before(rule_set),
        value_caught=_value_caught(rule_set, rules),
        breaches=rule_set.breaches(sample.answered) if has_limits else None,
        rules=rules,
        novel=observed.novel,
        fallen=observed.fallen,
        fallen_drifted=drift.in_fallen(observed.fallen.rows),
        lacking_weight=observed.lacking_weight,
        move=_move(rules) if comparable else None,
        findings=[] if rule_set.tree else find_faults(_recounted(observed), labelled),
    )


def _review_rule(rule: Rule, rows: Statistics, observed: Observed, drift: Drift) -> RuleReview:
    outcome, name = observed.outcome, observed.rule_set.outcome.HEADLINE
    before = observed.rule_set.figures(rule)
    now = outcome.figures(rule.then, rows, drift.whole) if observed.labelled else {}
    share = outcome.coverage(rows, drift.whole)
    coverage = Change("coverage", before.get("coverage"), share, drift.in_coverage(rule.id))
    headline = Change(name, before.get(name), now.get(name), drift.in_headline(rule.id))
    return RuleReview(rule, rows, coverage, headline, observed.audit.get(rule.id))


def _alerts(observed: Observed) -> AlertScores | None:
    saved, sample = observed.rule_set.outcome, observed.sample
    if not isinstance(saved, Rate):
        return None
    if observed.labelled and isinstance(sample.outcome, Rate):
        return score_alerts(sample.outcome, sample)
    flagged = saved.flagged(sample.answered)
    return AlertScores(flagged.rows, sample.outcome.coverage(flagged, sample.whole))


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


def _move(rules: Sequence[RuleReview]) -> Move | None:
    known = [rule for rule in rules if rule.headline.before is not None and rule.coverage.before]
    if not any(rule.coverage.now for rule in known):
        return None
    before = _weighted_mean([(rule.headline.before, rule.coverage.before) for rule in known])
    now = _weighted_mean([(rule.headline.now, rule.coverage.now) for rule in known])
    remixed = _weighted_mean([(rule.headline.before, rule.coverage.now) for rule in known])
    return Move(known[0].headline.figure, before, now, remixed - before, now - remixed)


def _weighted_mean(pairs: Sequence[tuple[float | None, float | None]]) -> float:
    values, weights = zip(*((value, weight) for value, weight in pairs if weight))
    return fmean(values, weights)


def _recounted(observed: Observed) -> RuleSet:
    """Give a list the counts of the new rows."""
    rule_set = replace(observed.rule_set, outcome=observed.outcome)
    rule_set = rule_set.with_statistics(observed.statistics)
    return replace(rule_set, counts=replace(rule_set.counts, audit=observed.audit))
