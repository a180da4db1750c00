"""A step's few headline scores, on the training rows and the holdout, and how it moved them."""

from typing import NamedTuple

from rulegen.check.decisions import decisions
from rulegen.check.scores import score_alerts
from rulegen.emit.wording import wording_for
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Sample
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.tasks import Task
from rulegen.report.page.lead import counted_sample
from rulegen.workbench.steps import Step

MOST_DECISIONS = 4


class Measure(NamedTuple):
    value: float | None
    better: int = 0  # 1 if more is better, -1 if less is, and 0 if neither
    is_share: bool = True


class Cell(NamedTuple):
    text: str
    change: str = ""  # since the step before. That of a share is in percentage points.
    direction: str = ""  # "better", "worse" or neither


class ScoreLine(NamedTuple):
    name: str
    training: Cell
    holdout: Cell | None


def rule_count(step: Step, previous: Step | None) -> Cell:
    def count(step: Step) -> int:
        return sum(not rule.is_fallback for rule in step.rule_set.rules)

    change = count(step) - count(previous or step)
    return Cell(f"{count(step):,}", _signed(f"{abs(change):,}", change) if change else "")


def score_lines(step: Step, previous: Step | None) -> list[ScoreLine]:
    """Return the scores of a step. A change is given only where it compares like with like."""
    training, holdout = _measures_of(step)
    training_before: dict[str, Measure] = {}
    holdout_before: dict[str, Measure] = {}
    if previous and _is_comparable(step, previous):
        training_before, holdout_before = _measures_of(previous)
    return [
        ScoreLine(
            name,
            _cell(measure, training_before.get(name)),
            _cell(holdout[name], holdout_before.get(name)) if name in holdout else None,
        )
        for name, measure in training.items()
    ]


def _is_comparable(step: Step, previous: Step) -> bool:
    now, before = step.rule_set.outcome, previous.rule_set.outcome
    is_same_outcome = (now.target, now.positive) == (before.target, before.positive)
    return is_same_outcome and step.division.held_bits == previous.division.held_bits


def _measures_of(step: Step) -> tuple[dict[str, Measure], dict[str, Measure]]:
    task = step.rule_set.task
    return _measures(counted_sample(step.rule_set), task), _measures(step.unseen, task)


def _measures(sample: Sample | None, task: Task) -> dict[str, Measure]:
    """Return the scores by the names that the scorecard gives them."""
    if sample is None:
        return {}
    outcome, answered = sample
    if isinstance(outcome, Rate) and wording_for(outcome, task).gives_alerts:
        alerts = score_alerts(outcome, sample)
        return {
            "Cases found": Measure(alerts.caught, better=1),
            "Rate when flagged": Measure(alerts.precision, better=1),
        }
    if isinstance(outcome, Rate) and sample.whole.rows:
        first = decisions(outcome, answered, task)[:MOST_DECISIONS]
        return {f"Rate in {word(each.then)}": Measure(each.rate) for each in first}
    if not sample.whole.rows or (isinstance(outcome, Classes) and not outcome.judged(answered)):
        first = decisions(outcome, answered, task)[:MOST_DECISIONS]
        return {f"Share of {word(each.then)}": Measure(each.share) for each in first}
    if isinstance(outcome, Exposure):
        ratio = outcome.actual_over_expected(answered)
        return {"Actual over expected": Measure(ratio, is_share=False)}
    if isinstance(outcome, Quantity):
        return {"Variation explained": Measure(outcome.r2(answered), better=1)}
    assert isinstance(outcome, Classes)
    measures = {"Accuracy": Measure(outcome.accuracy(answered), better=1)}
    if outcome.costs:
        measures["Cost"] = Measure(outcome.cost(answered), better=-1, is_share=False)
    return measures


def _cell(now: Measure, before: Measure | None) -> Cell:
    if now.value is None:
        return Cell("–")
    text = percent(now.value) if now.is_share else amount(now.value, 3)
    if before is None or before.value is None:
        return Cell(text)
    change = (
        round(100 * (now.value - before.value), 1) if now.is_share else now.value - before.value
    )
    if not round(change, 6):
        return Cell(text)
    size = f"{abs(change):.1f}" if now.is_share else amount(abs(change), 2)
    direction = "better" if change * now.better > 0 else "worse"
    return Cell(text, _signed(size, change), direction if now.better else "")


def _signed(size: str, change: float) -> str:
    return f"+{size}" if change > 0 else f"−{size}"
