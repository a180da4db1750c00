"""How well rules did on some rows, beside the baseline of always giving one answer.

The fields have the names of the keys that `evaluate` writes as JSON.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from rulegen.check.decisions import Decision, decisions
from rulegen.check.observation import Tally
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Outcome, Sample, Statistics, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outcomes.significance import auc
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet


class ClassScore(NamedTuple):
    label: Label
    rows: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class ClassScores:
    auc: float | None  # only for two classes
    accuracy: float | None  # None if every answer is an action
    baseline: float
    majority: Label
    positive: Label | None
    classes: list[Label]
    confusion: list[list[int]]
    per_class: list[ClassScore]
    actions: list[Label]
    cost: float | None  # this and the next two are None unless errors have costs
    baseline_cost: float | None
    cheapest: Label | None


@dataclass(frozen=True)
class QuantityScores:
    mean: float
    r2: float | None
    rmse: float
    mae: float
    baseline_rmse: float
    baseline_mae: float


@dataclass(frozen=True)
class ExposureScores:
    mean: float
    deviance: float | None  # None where it is infinite, as a rate of 0 met an event
    baseline_deviance: float | None
    actual_over_expected: float | None


Scores = ClassScores | QuantityScores | ExposureScores


@dataclass(frozen=True)
class AlertScores:
    alerts: int  # with or without an outcome
    flagged: float  # the alerts' share of the table
    precision: float | None = None  # this and `caught` are None if the rows have no outcome
    caught: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What a `CrossValidation` and a `Review` of saved rules have in common."""

    source: str  # the name of the file or table
    target: str
    rows: int  # with or without an outcome
    sample: Sample | None  # this and `scores` are None if the rows have no outcome
    scores: Scores | None
    alerts: AlertScores | None  # None unless the rules have a positive class

    @property
    def decisions(self) -> list[Decision]:
        return decisions(self.sample.outcome, self.sample.answered) if self.sample else []


def pooled(tallies: Sequence[Tally]) -> Sample:
    """Put the rows of several folds into one sample."""
    answered = [pair for tally in tallies for pair in tally.sample.answered]
    actions = dict.fromkeys(action for tally in tallies for action in tally.outcome.actions)
    return Sample(replace(tallies[0].outcome, actions=tuple(actions)), answered)


def score(tallies: Sequence[Tally]) -> Scores:
    """Score the rows of all these folds together."""
    sample = pooled(tallies)
    outcome, answered = sample.outcome, sample.answered
    if isinstance(outcome, Classes):
        return _class_scores(outcome, sample, tallies)
    assert isinstance(outcome, Quantity)
    whole, losses = sample.whole, list(map(sum, zip(*(tally.losses for tally in tallies))))
    mean = outcome.level(whole)
    if isinstance(outcome, Exposure):
        return ExposureScores(
            mean=mean,
            deviance=_deviance(outcome, answered, losses[0], whole.rows),
            baseline_deviance=_deviance(outcome, [(mean, whole)], losses[0], whole.rows),
            actual_over_expected=outcome.actual_over_expected(answered),
        )
    mae, baseline_mae = (loss / float(outcome.size(whole)) for loss in losses)
    r2, rmse = outcome.r2(answered), outcome.rmse(answered)
    return QuantityScores(mean, r2, rmse, mae, outcome.sd(whole), baseline_mae)


def score_alerts(outcome: Rate, sample: Sample) -> AlertScores:
    flagged, whole = outcome.flagged(sample.answered), sample.whole
    return AlertScores(
        alerts=flagged.volume,
        flagged=outcome.coverage(flagged, whole),
        precision=outcome.level(flagged) if flagged.rows else None,
        caught=outcome.share_of_cases(flagged, whole) if whole.rows else None,
    )


def _class_scores(outcome: Classes, sample: Sample, tallies: Sequence[Tally]) -> ClassScores:
    answered, whole = sample.answered, sample.whole
    weights = outcome.confusion(answered, weighted=True)
    actual, predicted = outcome.weights(whole), list(map(sum, zip(*weights)))
    per_class = []
    for j, label in enumerate(outcome.classes):
        precision = float(weights[j][j] / predicted[j]) if predicted[j] else None
        recall = float(weights[j][j] / actual[j]) if actual[j] else None
        per_class.append(ClassScore(label, outcome.counts(whole)[j], precision, recall))
    # Accuracy leaves out the rows that get an action, so its baseline does too.
    judged = total(part for _, part in outcome.judged(answered) or answered)
    shares = outcome.shares(judged)
    majority = max(shares, key=shares.__getitem__)
    cheapest, baseline_cost = outcome.cheapest(whole) if outcome.costs else (None, None)
    areas = [area for area in map(_auc, tallies) if area is not None]
    return ClassScores(
        auc=fmean(areas) if areas else None,
        accuracy=outcome.accuracy(answered),
        baseline=shares[majority],
        majority=majority,
        positive=outcome.positive,
        classes=list(outcome.classes),
        confusion=outcome.confusion(answered),
        per_class=per_class,
        actions=list(outcome.actions),
        cost=outcome.cost(answered) if outcome.costs else None,
        baseline_cost=baseline_cost,
        cheapest=cheapest,
    )


def _auc(tally: Tally) -> float | None:
    by_rule = zip(tally.rule_set.all_rules, tally.statistics)
    return auc_of_rules(tally.rule_set, tally.sample.outcome, by_rule)


def auc_of_rules(
    rule_set: RuleSet, outcome: Outcome, by_rule: Iterable[tuple[Rule, Statistics]]
) -> float | None:
    """Return the AUC where rows are ranked by their rule's saved share of the second class."""
    whole = rule_set.whole
    if not (whole and whole.rows and len(rule_set.outcome.classes) == len(outcome.classes) == 2):
        return None
    groups = []
    for rule, statistics in by_rule:
        saved = rule_set.counts.statistics[rule.id] if rule_set.rows(rule) else whole
        negatives, positives = map(float, outcome.weights(statistics))
        groups.append((outcome.shares(saved)[outcome.classes[1]], negatives, positives))
    return auc(groups)


def _deviance(outcome: Exposure, answered: Answered, saturated: float, rows: int) -> float | None:
    """Return the Poisson deviance a row. `saturated` is the sum of y log(y / exposure)."""
    events = [(float(rate), float(part.sums[2])) for rate, part in answered if part.sums[2]]
    if any(rate <= 0 for rate, _ in events):
        return None
    fit = math.fsum(actual * (math.log(rate) + 1) for rate, actual in events)
    return max(2 * (saturated - fit + outcome.expected_events(answered)) / rows, 0.0)
