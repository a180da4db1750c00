"""How well rules did on some rows, beside always giving one answer, for a lay reader."""

from collections.abc import Mapping
from functools import singledispatch
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Outcome, Sample, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate


class Score(NamedTuple):
    name: str
    meaning: str
    value: str
    baseline: str = ""  # what the simplest rule would score


class Fit(NamedTuple):
    verdict: str  # follows "the rules"
    scores: list[Score]


def fit(sample: Sample) -> Fit:
    return _fit(sample.outcome, sample)


def tiles(samples: Mapping[str, Sample | None]) -> list[dict[str, Score]]:
    """Each score, on each of the named samples that is known."""
    found: dict[str, dict[str, Score]] = {}
    for name, sample in samples.items():
        for score in fit(sample).scores if sample else ():
            found.setdefault(score.name, {})[name] = score
    return list(found.values())


@singledispatch
def _fit(outcome: Outcome, sample: Sample) -> Fit:
    raise NotImplementedError


@_fit.register
def _of_labels(outcome: Classes, sample: Sample) -> Fit:
    if not outcome.judged(sample.answered):
        return Fit("give actions, which are neither right nor wrong", [])
    shares = outcome.shares(total(own for _, own in outcome.judged(sample.answered)))
    majority = max(shares, key=shares.__getitem__)
    right, baseline = percent(outcome.accuracy(sample.answered)), percent(shares[majority])
    always = f"always answering {word(majority)}"
    where = " where they answer a class" * bool(outcome.actions)
    meaning = f"The share of the {outcome.measure} with the right answer."
    found = Fit(
        f"are right {right} of the time{where}, against {baseline} for {always}",
        [Score("Accuracy", meaning, right, f"{baseline} by {always}")],
    )
    return _with_cost(found, outcome, sample)


@_fit.register
def _of_flags(outcome: Rate, sample: Sample) -> Fit:
    flagged, whole, case = outcome.flagged(sample.answered), sample.whole, word(outcome.positive)
    rows, cases = outcome.coverage(flagged, whole), outcome.share_of_cases(flagged, whole)
    rate, usual = outcome.level(flagged) if flagged.rows else None, percent(outcome.level(whole))
    alert = "an alert" if outcome.actions else f"the answer {case}"
    of, by_weight = outcome.measure, ", by weight" * bool(outcome.weight)
    counted = f" ({percent(flagged.rows / whole.rows)} of the rows)" * bool(outcome.weight)
    verdict = (
        f"flag {percent(rows)} of the {of}{counted}, and so find {percent(cases)} of all"
        f" cases{by_weight}. Of the flagged {of} {percent(rate)} are cases, against {usual} of"
        f" all {of}"
    )
    found = Fit(
        verdict if flagged.rows else f"flag no row, though {usual} of the {of} are cases",
        [
            Score("Flagged", f"The share of the {of} with {alert}.", percent(rows)),
            Score(
                "Cases found",
                f"Of all rows that really are {case}, the share that is flagged{by_weight}.",
                percent(cases),
                f"{percent(rows)} by chance",
            ),
            Score(
                "Rate when flagged",
                f"Of the flagged rows, the share that really is {case}.",
                percent(rate),
                f"{usual} by chance",
            ),
        ],
    )
    return _with_cost(found, outcome, sample)


def _with_cost(found: Fit, outcome: Classes, sample: Sample) -> Fit:
    if not outcome.costs:
        return found
    cheapest, always = outcome.cheapest(sample.whole)
    cost, baseline = amount(outcome.cost(sample.answered), 3), amount(always, 3)
    how = f"always answering {word(cheapest)}"
    meaning = "What the errors cost, on average over all rows."
    return Fit(
        f"{found.verdict}. Their errors cost {cost} a row, against {baseline} for {how}",
        [*found.scores, Score("Cost", meaning, cost, f"{baseline} by {how}")],
    )


@_fit.register
def _of_amounts(outcome: Quantity, sample: Sample) -> Fit:
    how = "root mean square error" + ", by weight" * bool(outcome.weight)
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
def _of_rates(outcome: Exposure, sample: Sample) -> Fit:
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
