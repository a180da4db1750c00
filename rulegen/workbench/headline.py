"""The few figures that sum up a step, on training and holdout, and how they have moved."""

from collections.abc import Iterator
from typing import NamedTuple

from rulegen.check.decisions import decisions
from rulegen.check.scores import score_alerts
from rulegen.emit.wording import wording
from rulegen.model.columns.column import Label
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Sample, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.workbench.steps import Step

HIGHER, LOWER = 1, -1
DIGITS = 3


class Heading(NamedTuple):
    name: str
    meaning: str
    is_share: bool = True
    better: int = 0  # HIGHER or LOWER, or 0 where a move is neither good nor bad
    decision: Label | None = None  # whose rows the figure is about, if not all rows
    is_baseline: bool = False


class Cell(NamedTuple):
    text: str
    change: str = ""  # since the start, with its sign. For a share it is in percentage points.
    verdict: str = ""  # "better", "worse" or neither
    at_start: str = ""


class Headline(NamedTuple):
    headings: list[Heading]
    rows: dict[str, list[Cell]]  # "Training", and "Holdout" if there is one


Measures = Iterator[tuple[Heading, float | None]]


def headline(step: Step, start: Step) -> Headline:
    """Return the step's figures, each compared with the start's if that measures the same."""
    now = _figures(step)
    before = _figures(start) if _subject(start) == _subject(step) else {}
    headings = list(dict.fromkeys(heading for figures in now.values() for heading in figures))
    rows = {
        sample: [_cell(h, figures.get(h), before.get(sample, {}).get(h)) for h in headings]
        for sample, figures in now.items()
    }
    return Headline(headings, rows)


def _subject(step: Step) -> tuple[object, ...]:
    """Return what two steps must share for their figures to compare: the outcome and the rows."""
    outcome = step.rule_set.outcome
    columns = outcome.target, outcome.weight, outcome.exposure
    return type(outcome), columns, outcome.positive, step.division.held_bits


def _cell(heading: Heading, value: float | None, start: float | None) -> Cell:
    def written(number: float | None) -> str:
        return percent(number) if heading.is_share else amount(number, DIGITS)

    if value is None or start is None or heading.is_baseline or written(value) == written(start):
        return Cell(written(value))
    change = value - start
    size = percent(abs(change)).removesuffix("%") if heading.is_share else amount(abs(change), 2)
    verdict = ("better" if change * heading.better > 0 else "worse") if heading.better else ""
    return Cell(written(value), ("+" if change > 0 else "−") + size, verdict, written(start))


def _figures(step: Step) -> dict[str, dict[Heading, float | None]]:
    counted = {"Training": step.rule_set, "Holdout": step.on_holdout}
    return {name: dict(_measures(rule_set)) for name, rule_set in counted.items() if rule_set}


def _measures(rule_set: RuleSet) -> Measures:
    outcome, whole, answered = rule_set.outcome, rule_set.whole, rule_set.answered
    if not (whole and answered):
        return
    sample = Sample(outcome, answered)
    if isinstance(outcome, Rate) and whole.rows and wording(rule_set).gives_alerts:
        yield from _of_alerts(outcome, sample)
    elif outcome.actions or isinstance(outcome, Rate) or not whole.rows:
        yield from _by_decision(rule_set, sample)
    elif isinstance(outcome, Classes):
        yield from _of_classes(outcome, sample)
    elif isinstance(outcome, Quantity):
        yield from _of_quantity(outcome, sample)
    if isinstance(outcome, Classes) and outcome.costs and whole.rows:
        meaning = "What the errors cost, on average over all rows."
        yield Heading("Cost", meaning, False, LOWER), outcome.cost(answered)
        meaning = "The cost of always giving the cheapest answer."
        yield Heading("Baseline", meaning, False, is_baseline=True), outcome.cheapest(whole)[1]


def _of_classes(outcome: Classes, sample: Sample) -> Measures:
    meaning = f"The share of the {outcome.measure} with the right answer."
    yield Heading("Accuracy", meaning, better=HIGHER), outcome.accuracy(sample.answered)
    judged = total(part for _, part in outcome.judged(sample.answered) or sample.answered)
    meaning = "The accuracy of always answering the commonest class."
    yield Heading("Baseline", meaning, is_baseline=True), max(outcome.shares(judged).values())


def _of_alerts(outcome: Rate, sample: Sample) -> Measures:
    scores, case = score_alerts(outcome, sample), word(outcome.positive)
    yield Heading("Flagged", f"The share of the {outcome.measure} flagged."), scores.flagged
    meaning = f"Of all rows that really are {case}, the share that is flagged."
    yield Heading("Cases found", meaning, better=HIGHER), scores.caught
    meaning = f"Of the flagged rows, the share that really is {case}."
    yield Heading("Rate when flagged", meaning, better=HIGHER), scores.precision
    meaning = f"Of all rows, the share that is {case}. Flagging by chance would give this rate."
    yield Heading("Baseline", meaning, is_baseline=True), outcome.level(sample.whole)


def _of_quantity(outcome: Quantity, sample: Sample) -> Measures:
    if isinstance(outcome, Exposure):
        meaning = f"All {word(outcome.target)}, over what the rules expect. At 1 they agree."
        ratio = outcome.actual_over_expected(sample.answered)
        yield Heading("Actual over expected", meaning, False), ratio
        meaning = "The rate of all rows together."
        yield Heading("Overall rate", meaning, False, is_baseline=True), outcome.level(sample.whole)
        return
    meaning = "How far an answer is from the true value (root mean square error)."
    yield Heading("Typical error", meaning, False, LOWER), outcome.rmse(sample.answered)
    meaning = "The typical error of always answering the mean."
    yield Heading("Baseline", meaning, False, is_baseline=True), outcome.sd(sample.whole)
    meaning = "The share of the differences between rows that the rules account for (R²)."
    yield Heading("Variation explained", meaning, better=HIGHER), outcome.r2(sample.answered)


def _by_decision(rule_set: RuleSet, sample: Sample) -> Measures:
    outcome = rule_set.outcome
    for decision in decisions(outcome, sample.answered, rule_set.task):
        then = decision.then
        meaning = f"The share of the {outcome.measure} with this decision."
        yield Heading("Share", meaning, decision=then), decision.share
        if isinstance(outcome, Rate) and sample.whole.rows:
            meaning = f"Of its rows with an outcome, the share that is {word(outcome.positive)}."
            yield Heading("Rate", meaning, decision=then), decision.rate
        elif isinstance(outcome, Quantity) and sample.whole.rows:
            name = "Rate" if outcome.exposure else "Mean"
            meaning = f"The {name.lower()} of {word(outcome.target)} in its rows."
            yield Heading(name, meaning, False, decision=then), decision.mean
    if isinstance(outcome, Rate) and sample.whole.rows:
        meaning = f"Of all rows with an outcome, the share that is {word(outcome.positive)}."
        yield Heading("Baseline", meaning, is_baseline=True), outcome.level(sample.whole)
    elif isinstance(outcome, Classes) and outcome.judged(sample.answered) and sample.whole.rows:
        yield from _of_classes(outcome, sample)
