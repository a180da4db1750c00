"""The few figures that sum up a step, on training and holdout, and how they have moved."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from rulegen.check.decisions import decisions
from rulegen.check.scores import auc_of_rules, score_alerts
from rulegen.emit.wording import wording
from rulegen.model.columns.column import Label
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Sample, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import DAYS_IN
from rulegen.workbench.steps import Step

HIGHER, LOWER = 1, -1


def _share(number: float) -> str:
    return percent(number).replace("-0.0%", "0.0%")


def _amount(number: float) -> str:
    return amount(number, 3)


def _area(number: float) -> str:
    return f"{number:.3f}"


class Heading(NamedTuple):
    name: str
    meaning: str
    write: Callable[[float], str] = _share
    better: int = 0  # HIGHER or LOWER, or 0 where a move is neither good nor bad
    decision: Label | None = None  # whose rows the figure is about, if not all rows
    is_baseline: bool = False
    limit: str = ""  # the kind of `Breach` that is about this figure

    @property
    def full_name(self) -> str:
        if self.decision is None:
            return self.name
        return f"{word(self.decision)}: {self.name.lower()}"


class Cell(NamedTuple):
    text: str
    change: str = ""  # with its sign. For a share it is in percentage points.
    direction: str = ""  # "better", "worse" or neither
    before: str = ""


class Headline(NamedTuple):
    headings: list[Heading]
    rows: dict[str, list[Cell]]  # "Training", and "Holdout" if there is one


class ScoreChange(NamedTuple):
    name: str
    meaning: str
    cells: list[Cell]  # on training, and then on any holdout


Measures = Iterator[tuple[Heading, float | None]]


def headline(step: Step, reference: Step) -> Headline:
    """Return the step's figures, each compared with the reference's if that measures the same."""
    now = _figures(step)
    before = _figures(reference) if _subject(reference) == _subject(step) else {}
    headings = list(dict.fromkeys(heading for figures in now.values() for heading in figures))
    rows = {
        side: [_cell(h, figures.get(h), before.get(side, {}).get(h)) for h in headings]
        for side, figures in now.items()
    }
    return Headline(headings, rows)


def score_changes(before: Step, after: Step) -> list[ScoreChange]:
    """Return the header's scores in both steps, without the baselines, which never move."""
    headings, rows = headline(after, before)
    return [
        ScoreChange(heading.full_name, heading.meaning, list(cells))
        for heading, *cells in zip(headings, *rows.values())
        if not heading.is_baseline
    ]


def rule_count(step: Step, reference: Step) -> Cell:
    """Return the number of rules, without guards, and its change."""
    now, before = (
        sum(not rule.is_fallback for rule in each.rule_set.rules) for each in (step, reference)
    )
    return Cell(f"{now:,}", _signed(Decimal(now - before)), before=f"{before:,}")


def _subject(step: Step) -> tuple[object, ...]:
    """Return what two steps must share for their figures to compare: the outcome and the rows."""
    outcome = step.rule_set.outcome
    columns = outcome.target, outcome.weight, outcome.exposure
    return type(outcome), columns, outcome.positive, step.division.held_bits


def _cell(heading: Heading, value: float | None, old_value: float | None) -> Cell:
    text, before = ("–" if n is None else heading.write(n) for n in (value, old_value))
    if value is None or old_value is None or heading.is_baseline:
        return Cell(text, before=before)
    # The rounded figures are subtracted, so that a reader's own sum gives the same change.
    change = _as_shown(text) - _as_shown(before)
    direction = ""
    if change and heading.better:
        direction = "better" if change * heading.better > 0 else "worse"
    return Cell(text, _signed(change), direction, before)


def _as_shown(text: str) -> Decimal:
    return Decimal(text.replace("<0.1", "0.0").replace(",", "").removesuffix("%"))


def _signed(change: Decimal) -> str:
    return f"{change:+,f}".replace("-", "−") if change else ""


def _figures(step: Step) -> dict[str, dict[Heading, float | None]]:
    return {side: dict(_measures(counted, step.rule_set)) for side, counted in step.sides.items()}


def _measures(rule_set: RuleSet, on_training: RuleSet) -> Measures:
    outcome, whole, answered = rule_set.outcome, rule_set.whole, rule_set.answered
    if not (whole and answered):
        return
    sample = Sample(outcome, answered)
    if isinstance(outcome, Rate) and whole.rows and wording(rule_set).gives_alerts:
        yield from _of_alerts(outcome, sample, rule_set)
    elif outcome.actions or isinstance(outcome, Rate) or not whole.rows:
        yield from _by_decision(rule_set, sample)
    elif isinstance(outcome, Classes):
        yield from _of_classes(outcome, sample)
    elif isinstance(outcome, Quantity):
        yield from _of_quantity(outcome, sample)
    if isinstance(outcome, Rate) and whole.rows:
        yield from _of_rates(outcome, sample, on_training)
    if isinstance(outcome, Classes) and outcome.costs and whole.rows:
        meaning = "What the errors cost, on average over all rows."
        yield Heading("Cost", meaning, _amount, LOWER), outcome.cost(answered)
        meaning = "The cost of always giving the cheapest answer."
        heading = Heading("Cost without rules", meaning, _amount, is_baseline=True)
        yield heading, outcome.cheapest(whole)[1]


def _of_rates(outcome: Rate, sample: Sample, on_training: RuleSet) -> Measures:
    case = word(outcome.positive)
    meaning = (
        f"How well the rules' training rates rank the rows that are {case} above the others."
        " Chance gives 0.5, and a perfect ranking gives 1."
    )
    # `answered` has the rows that stop at each rule, in this order.
    rules = [*on_training.body.in_order, *(node.rule for node in on_training.body.nodes)]
    by_rule = zip(rules, (rows for _, rows in sample.answered), strict=True)
    yield Heading("AUC", meaning, _area, HIGHER), auc_of_rules(on_training, outcome, by_rule)
    meaning = f"Of all rows with an outcome, the share that is {case}."
    yield Heading("Overall rate", meaning, is_baseline=True), outcome.level(sample.whole)


def _of_classes(outcome: Classes, sample: Sample) -> Measures:
    meaning = f"The share of the {outcome.measure} with the right answer."
    yield Heading("Accuracy", meaning, better=HIGHER), outcome.accuracy(sample.answered)
    judged = total(part for _, part in outcome.judged(sample.answered) or sample.answered)
    meaning = "The accuracy of always answering the commonest class."
    heading = Heading("Accuracy without rules", meaning, is_baseline=True)
    yield heading, max(outcome.shares(judged).values())


def _of_alerts(outcome: Rate, sample: Sample, rule_set: RuleSet) -> Measures:
    scores, case, task = score_alerts(outcome, sample), word(outcome.positive), rule_set.task
    if isinstance(task.budget, int):
        yield Heading("Alerts", "The flagged rows.", _amount, limit="budget"), scores.alerts
    if days := task.days or rule_set.counts.days:
        period, limit = task.budget_period or "day", "budget" if task.budget_period else ""
        heading = Heading(f"Alerts a {period}", "The flagged rows, on average.", _amount)
        yield heading._replace(limit=limit), float(scores.alerts * DAYS_IN[period] / days)
    meaning = f"The share of the {outcome.measure} flagged."
    yield Heading("Flagged", meaning, limit="" if task.counts_rows else "budget"), scores.flagged
    meaning = f"Of all rows that really are {case}, the share that is flagged."
    yield Heading("Cases found", meaning, better=HIGHER), scores.caught
    meaning = f"Of the flagged rows, the share that really is {case} (the precision)."
    yield Heading("Rate when flagged", meaning, better=HIGHER, limit="precision"), scores.precision


def _of_quantity(outcome: Quantity, sample: Sample) -> Measures:
    if isinstance(outcome, Exposure):
        meaning = f"All {word(outcome.target)}, over what the rules expect. At 1 they agree."
        ratio = outcome.actual_over_expected(sample.answered)
        yield Heading("Actual over expected", meaning, _amount), ratio
        meaning = "The rate of all rows together."
        heading = Heading("Overall rate", meaning, _amount, is_baseline=True)
        yield heading, outcome.level(sample.whole)
        return
    meaning = "How far an answer is from the true value (root mean square error)."
    yield Heading("Typical error", meaning, _amount, LOWER), outcome.rmse(sample.answered)
    meaning = "The typical error of always answering the mean."
    heading = Heading("Error without rules", meaning, _amount, is_baseline=True)
    yield heading, outcome.sd(sample.whole)
    meaning = "The share of the differences between rows that the rules account for (R²)."
    yield Heading("Variation explained", meaning, better=HIGHER), outcome.r2(sample.answered)


def _by_decision(rule_set: RuleSet, sample: Sample) -> Measures:
    outcome = rule_set.outcome
    for decision in decisions(outcome, sample.answered, rule_set.task):
        then = decision.then
        meaning = f"The share of the {outcome.measure} with this decision."
        yield Heading("% of rows", meaning, decision=then, limit="share"), decision.share
        if isinstance(outcome, Rate) and sample.whole.rows:
            meaning = f"Of its rows with an outcome, the share that is {word(outcome.positive)}."
            yield Heading("Rate", meaning, decision=then, limit="rate"), decision.rate
            meaning = f"Of all rows that are {word(outcome.positive)}, the share that gets it."
            cases = outcome.share_of_cases(decision.statistics, sample.whole)
            yield Heading("% of cases", meaning, decision=then), cases
        elif isinstance(outcome, Quantity) and sample.whole.rows:
            name = "Rate" if outcome.exposure else "Mean"
            meaning = f"The {name.lower()} of {word(outcome.target)} in its rows."
            yield Heading(name, meaning, _amount, decision=then), decision.mean
    if isinstance(outcome, Rate):
        return
    if isinstance(outcome, Classes) and outcome.judged(sample.answered) and sample.whole.rows:
        yield from _of_classes(outcome, sample)
