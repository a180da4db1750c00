"""The table by period, and the figures that it shares with the charts of the health page."""

from collections.abc import Sequence

from rulegen.check.periods import Period
from rulegen.check.review import Review
from rulegen.model.columns.column import Label
from rulegen.model.language.words import amount, first_few, percent, word
from rulegen.model.outcomes.base import Outcome
from rulegen.report.document import Table

MOST_DECISIONS = 8  # more fit neither a table nor a chart. The JSON figures have them all.
MOST_PERIODS_NAMED = 6


def period_name(period: Period) -> str:
    return period.name or "No date"


def shown_answers(review: Review) -> list[Label]:
    """Return the answers to show by period: the largest ones, and none for a quantity."""
    if not review.rule_set.outcome.classes:
        return []
    given = [decision for decision in review.decisions if decision.rows]
    largest = sorted(given, key=lambda decision: -decision.rows)[:MOST_DECISIONS]
    return [decision.then for decision in given if decision in largest]


def decision_figures(periods: Sequence[Period], then: Label, figure: str) -> list[float | None]:
    """Return one figure of a decision, such as its share, in each period."""
    decisions = (d for period in periods for d in period.decisions if d.then == then)
    return [getattr(decision, figure) for decision in decisions]


def level_name(outcome: Outcome) -> str:
    return "Rate" if outcome.classes or outcome.exposure else "Mean"


def period_table(review: Review) -> Table:
    """Give each period's rows, its decisions, their rates where any is known, and its PSI."""
    periods, outcome = review.periods, review.rule_set.outcome
    columns = [
        (str(review.every).title(), list(map(period_name, periods))),
        ("Rows", [f"{period.statistics.volume:,}" for period in periods]),
    ]
    answers = shown_answers(review)
    for then in answers:
        rows, shares = (decision_figures(periods, then, figure) for figure in ("rows", "share"))
        columns.append((word(then), [f"{n:,} ({percent(s)})" for n, s in zip(rows, shares)]))
    if review.scores and any(period.statistics.unlabelled for period in periods):
        columns.append(("No outcome", [f"{period.statistics.unlabelled:,}" for period in periods]))
    for then in answers:
        rates = decision_figures(periods, then, "rate")
        if any(rate is not None for rate in rates):
            columns.append((f"Rate, {word(then)}", list(map(percent, rates))))
    if not answers and review.scores:
        columns.append((level_name(outcome), [amount(period.level) for period in periods]))
    columns.append(("PSI", ["–" if p.psi is None else f"{p.psi:.3f}" for p in periods]))
    if any(period.shifted for period in periods):
        columns.append(("", ["! shifted" if period.shifted else "" for period in periods]))
    head, cells = zip(*columns)
    return Table(head, list(zip(*cells)))


def describe_shifts(review: Review) -> list[str]:
    """Name the periods whose rows are spread over the rules in a new way, the latest first."""
    shifted = [period for period in reversed(review.periods) if period.shifted]
    names = [f"{period_name(period)} (PSI {period.psi:.3f})" for period in shifted]
    if not names:
        return []
    periods = first_few(names, MOST_PERIODS_NAMED)
    return [f"The rules' shares of the rows shifted beyond chance in {periods}."]
