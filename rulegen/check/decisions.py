"""The rows that get each answer. Every row gets a decision, but only some have an outcome."""

from collections import defaultdict
from dataclasses import dataclass

from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Outcome, Statistics, total
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.tasks import Task


@dataclass(frozen=True)
class Decision:
    """One answer. Its rate and its mean are None unless some of its rows have an outcome."""

    then: Label
    rows: int  # with or without an outcome
    share: float  # of all rows, or of their weight if there is a weight column
    unlabelled: int
    cases: int | None  # the rows of the positive class, if there is one
    rate: float | None
    mean: float | None
    statistics: Statistics


def by_answer(answered: Answered) -> dict[Label, Statistics]:
    """Add up the rows of each answer, in the order in which the answers first appear."""
    parts = defaultdict(list)
    for then, statistics in answered:
        parts[then].append(statistics)
    return {then: total(statistics) for then, statistics in parts.items()}


def decisions(outcome: Outcome, answered: Answered, task: Task | None = None) -> list[Decision]:
    """Return a decision for each answer. The task's bands, or the positive class, come first."""
    if not (totals := by_answer(answered)):
        return []
    whole = total(totals.values())
    leading = [band.name for band in task.bands] if task and task.bands else [outcome.positive]
    first = [then for label in leading for then in totals if then == label]
    order = [*first, *(then for then in totals if then not in first)]
    return [_decision(outcome, then, totals[then], whole) for then in order]


def _decision(outcome: Outcome, then: Label, statistics: Statistics, whole: Statistics) -> Decision:
    cases = rate = mean = None
    if isinstance(outcome, Rate):
        cases = outcome.correct(outcome.positive, statistics)
        rate = outcome.level(statistics) if statistics.rows else None
    elif isinstance(outcome, Quantity) and statistics.rows:
        mean = outcome.level(statistics)
    share = outcome.coverage(statistics, whole)
    return Decision(
        then, statistics.volume, share, statistics.unlabelled, cases, rate, mean, statistics
    )
