"""How well rules did on some rows, beside always giving one answer, for a lay reader."""

from collections.abc import Mapping
from functools import singledispatch
from typing import NamedTuple

from rulegen.check.decisions import decisions
from rulegen.check.scores import score_alerts
from rulegen.emit.expected import figure
from rulegen.emit.wording import wording, wording_for
from rulegen.model.expected import Expected
from rulegen.model.language.words import amount, first_few, percent, word
from rulegen.model.outcomes.base import Outcome, Sample, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.tasks import Task

TILE_OF_MEASURE = {
    "accuracy": "Accuracy",
    "precision": "Rate when flagged",
    "r2": "Variation explained",
    "cost": "Cost",
}


class Score(NamedTuple):
    name: str
    meaning: str
    value: str
    baseline: str = ""  # what the simplest rule would score


class Fit(NamedTuple):
    verdict: str  # follows "the rules"
    scores: list[Score]


def fit(sample: Sample, task: Task | None = None) -> Fit:
    """Score the rules. Their actions count as alerts only if that is their `task`."""
    outcome = sample.outcome
    if isinstance(outcome, Rate) and not wording_for(outcome, task).gives_alerts:
        return _fit_of_decisions(outcome, sample, task)
    return _fit(sample.outcome, sample)


def tiles(samples: Mapping[str, Sample | None], task: Task | None = None) -> list[dict[str, Score]]:
    """Return a tile for each score, with its value on each named sample that is known."""
    by_name: dict[str, dict[str, Score]] = {}
    for name, sample in samples.items():
        for score in fit(sample, task).scores if sample else ():
            by_name.setdefault(score.name, {})[name] = score
    return list(by_name.values())


def with_expected(
    tiles: list[dict[str, Score]], expected: Expected | None
) -> list[dict[str, Score]]:
    """Put the score to expect on new rows first in its tile. A holdout's is there already."""
    if expected is None or expected.method != "cross-validation":
        return tiles
    value, low, high = (figure(expected, n) for n in (expected.value, expected.low, expected.high))

    def led_by_expected(tile: dict[str, Score]) -> dict[str, Score]:
        score = next(iter(tile.values()))
        if score.name != TILE_OF_MEASURE.get(expected.measure):
            return tile
        return {"Expected": score._replace(value=value, baseline=f"{low} to {high}"), **tile}

    return list(map(led_by_expected, tiles))


def _fit_of_decisions(outcome: Rate, sample: Sample, task: Task | None) -> Fit:
    """Give each decision's rate. There are no scores, as the table by decision has the figures."""
    phrases = []
    for decision in decisions(outcome, sample.answered, task):
        rate = "outcome unknown" if decision.rate is None else f"rate {percent(decision.rate)}"
        if decision.rows:
            phrases.append(f"{word(decision.then)} to {percent(decision.share)} ({rate})")
    return Fit(f"give {first_few(phrases, 6)}", [])


@singledispatch
def _fit(outcome: Outcome, sample: Sample) -> Fit:
    raise NotImplementedError


@_fit.register
def _fit_of_classes(outcome: Classes, sample: Sample) -> Fit:
    if not outcome.judged(sample.answered):
        return Fit("give actions, which are neither right nor wrong", [])
    shares = outcome.shares(total(part for _, part in outcome.judged(sample.answered)))
    majority = max(shares, key=shares.__getitem__)
    right, baseline = percent(outcome.accuracy(sample.answered)), percent(shares[majority])
    always = f"always answering {word(majority)}"
    where = " where they answer a class" if outcome.actions else ""
    meaning = f"The share of the {outcome.measure} with the right answer."
    result = Fit(
        f"are right {right} of the time{where}, against {baseline} for {always}",
        [Score("Accuracy", meaning, right, f"{baseline} by {always}")],
    )
    return _with_cost(result, outcome, sample)


@_fit.register
def _fit_of_alerts(outcome: Rate, sample: Sample) -> Fit:
    alerts, whole, case = score_alerts(outcome, sample), sample.whole, word(outcome.positive)
    rows, cases, rate = map(percent, (alerts.flagged, alerts.caught, alerts.precision))
    usual = percent(outcome.level(whole))
    alert = "an alert" if outcome.actions else f"the answer {case}"
    measure, by_weight = outcome.measure, ", by weight" if outcome.weight else ""
    counted = f" ({percent(alerts.alerts / whole.volume)} of the rows)" if outcome.weight else ""
    verdict = (
        f"flag {rows} of the {measure}{counted}, and so find {cases} of all"
        f" cases{by_weight}. Of the flagged {measure} {rate} are cases, against {usual} of"
        f" all {measure}"
    )
    result = Fit(
        verdict if alerts.alerts else f"flag no row, though {usual} of the {measure} are cases",
        [
            Score("Flagged", f"The share of the {measure} with {alert}.", rows),
            Score(
                "Cases found",
                f"Of all rows that really are {case}, the share that is flagged{by_weight}.",
                cases,
                f"{rows} by chance",
            ),
            Score(
                "Rate when flagged",
                f"Of the flagged rows, the share that really is {case}.",
                rate,
                f"{usual} by chance",
            ),
        ],
    )
    return _with_cost(result, outcome, sample)


def _with_cost(result: Fit, outcome: Classes, sample: Sample) -> Fit:
    if not outcome.costs:
        return result
    cheapest, always = outcome.cheapest(sample.whole)
    cost, baseline = amount(outcome.cost(sample.answered), 3), amount(always, 3)
    how = f"always answering {word(cheapest)}"
    meaning = "What the errors cost, on average over all rows."
    return Fit(
        f"{result.verdict}. Their errors cost {cost} per row, against {baseline} for {how}",
        [*result.scores, Score("Cost", meaning, cost, f"{baseline} by {how}")],
    )


@_fit.register
def _fit_of_quantity(outcome: Quantity, sample: Sample) -> Fit:
    how = "root mean square error" + (", by weight" if outcome.weight else "")
    error = amount(outcome.rmse(sample.answered), 3)
    baseline, always = amount(outcome.sd(sample.whole), 3), "always answering the mean"
    return Fit(
        f"are typically off by {error}, against {baseline} for {always}",
        [
            Score(
                "Typical error",
                f"How far an answer is from the true {wording(outcome).unit} ({how}).",
                error,
                f"{baseline} by {always}",
            ),
            Score(
                "Variation explained",
                "The share of the differences between rows that the rules account for (R²).",
                percent(outcome.r2(sample.answered)),
            ),
        ],
    )


@_fit.register
def _fit_of_exposure(outcome: Exposure, sample: Sample) -> Fit:
    span, usual = wording(outcome).span(sample.answered), amount(outcome.level(sample.whole), 3)
    return Fit(
        f"answer from {span} {wording(outcome).unit}, against {usual} for all rows together",
        [
            Score(
                "Rates",
                f"The lowest and highest answer, in {wording(outcome).unit}.",
                span,
                f"{usual} in all",
            ),
            Score(
                "Actual over expected",
                f"All {word(outcome.target)}, over what the rules expect. At 1 they agree.",
                amount(outcome.actual_over_expected(sample.answered), 3),
            ),
        ],
    )
