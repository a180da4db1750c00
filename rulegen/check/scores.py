"""How well rules did on some rows, beside always giving one answer."""

import math
from collections.abc import Sequence
from statistics import fmean

from rulegen.check.observation import Observed
from rulegen.model.classes import Classes, Rate
from rulegen.model.outcomes import Answered, total
from rulegen.model.quantity import Quantity
from rulegen.model.rules import Rule
from rulegen.model.statistics import auc
from rulegen.report.evaluation import Report


def scores(parts: Sequence[Observed]) -> Report:
    """Of all the folds together."""
    outcome, answered = parts[0].outcome, [each for part in parts for each in part.answered]
    found: Report = {"rows": sum(evidence.rows for _, evidence in answered)}
    if outcome.weight:
        found["weight"] = outcome.weight
    if isinstance(outcome, Classes):
        areas = [area for part in parts if (area := _area(part, outcome)) is not None]
        return found | _of_classes(outcome, answered, fmean(areas) if areas else None)
    assert isinstance(outcome, Quantity)
    losses = list(map(sum, zip(*(part.losses for part in parts))))
    return found | (_of_rates if outcome.exposure else _of_amounts)(outcome, answered, *losses)


def _of_classes(outcome: Classes, answered: Answered, area: float | None) -> Report:
    classes, whole = list(outcome.classes), total(evidence for _, evidence in answered)
    weights = outcome.confusion(answered, weighted=True)
    actual, predicted = list(outcome.weights(whole)), list(map(sum, zip(*weights)))
    majority = classes[actual.index(max(actual))]
    found = {
        "accuracy": outcome.accuracy(answered),
        "baseline": outcome.share(majority, whole),
        "majority": majority,
        "positive": outcome.positive if isinstance(outcome, Rate) else None,
        "auc": area,
        "classes": classes,
        "confusion": outcome.confusion(answered),
        "per_class": [
            {
                "class": label,
                "rows": outcome.counts(whole)[j],
                "precision": float(weights[j][j] / predicted[j]) if predicted[j] else None,
                "recall": float(weights[j][j] / actual[j]) if actual[j] else None,
            }
            for j, label in enumerate(classes)
        ],
    }
    if outcome.costs:
        always = {label: outcome.cost([(label, whole)]) for label in classes}
        cheapest = min(always, key=always.__getitem__)
        found |= {
            "cost": outcome.cost(answered),
            "baseline_cost": always[cheapest],
            "cheapest": cheapest,
        }
    return found


def _area(seen: Observed, outcome: Classes) -> float | None:
    saved, whole = seen.rule_set.outcome, seen.rule_set.whole
    if not (whole and whole.rows and isinstance(saved, Classes)):
        return None
    if not len(saved.classes) == len(outcome.classes) == 2:
        return None

    def score(rule: Rule) -> float:
        return saved.share(
            saved.classes[1], rule.evidence if rule.evidence and rule.evidence.rows else whole
        )

    weights = map(outcome.weights, seen.evidence)
    return auc(
        (score(r), float(w[0]), float(w[1])) for r, w in zip(seen.rule_set.all_rules, weights)
    )


def _of_amounts(outcome: Quantity, answered: Answered, missed: float, by_baseline: float) -> Report:
    whole = total(evidence for _, evidence in answered)
    size = float(outcome.size(whole))
    error = sum(outcome.squared_error(evidence, then) for then, evidence in answered)
    return {
        "mean": outcome.mean(whole),
        "r2": outcome.r2(answered),
        "rmse": math.sqrt(error / size),
        "mae": missed / size,
        "baseline_rmse": outcome.sd(whole),
        "baseline_mae": by_baseline / size,
    }


def _of_rates(outcome: Quantity, answered: Answered, y_log_rate: float) -> Report:
    whole = total(evidence for _, evidence in answered)

    def expected(answers: Answered) -> float:
        return math.fsum(float(rate) * evidence.sums[0] for rate, evidence in answers)

    def deviance(answers: Answered) -> float | None:
        """Poisson's, for each row. None where it is infinite: a rate of 0 met an event."""
        events = [(float(rate), float(own.sums[2])) for rate, own in answers if own.sums[2]]
        if any(rate <= 0 for rate, _ in events):
            return None
        fit = math.fsum(actual * (math.log(rate) + 1) for rate, actual in events)
        return max(2 * (y_log_rate - fit + expected(answers)) / whole.rows, 0.0)

    return {
        "mean": outcome.mean(whole),
        "deviance": deviance(answered),
        "baseline_deviance": deviance([(outcome.mean(whole), whole)]),
        "actual_over_expected": whole.sums[2] / expected(answered) if expected(answered) else None,
    }
