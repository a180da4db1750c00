"""What a rule set is for: a tree, a list or alerts.

A task holds its own checks. `learner.induction`, `revise.refresh` and `emit.wording` each have
a table with a row for every task, and other code only asks a task for its limits.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, Self

from rulegen.errors import RulegenError
from rulegen.interface import option_name
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Outcome, Statistics, total
from rulegen.model.outcomes.rate import Rate


class Breach(NamedTuple):
    """A limit that the owner set, and that does not hold on some rows."""

    limit: Literal["budget", "precision"]
    allowed: Any  # as the owner gave it
    actual: float  # the share of the table that is flagged, or the precision
    rows: int  # that are flagged


@dataclass(frozen=True)
class Task:
    """The owner's limits. Only alerts have any, so by default the outcome judges each rule."""

    budget: int | str | None = None  # a number of rows, or a share such as "2%"
    precision: float | None = None
    value: str | None = None  # the column whose amount is to be caught
    time: str | None = None  # the column that dates the rows

    # Whether a direction also binds the rules' figures, and not only their answers.
    orders_figures: ClassVar[bool] = True

    @property
    def has_limits(self) -> bool:
        return bool(self.budget or self.precision)

    def for_part(self, rows: int, of: int) -> Self:
        """The task for some of a table's rows, which get their share of a budget in rows."""
        if not isinstance(self.budget, int):
            return self
        return replace(self, budget=max(self.budget * rows // of, 1))

    def breaches(self, outcome: Outcome, answered: Answered) -> list[Breach]:
        return []

    def with_cutoff(self, outcome: Outcome, cutoff: float) -> Outcome:
        return outcome.with_cutoff(cutoff)

    def required_rate(self, outcome: Rate, whole: Statistics) -> float:
        """The rate that a rule must reach to flag its rows."""
        return outcome.cutoff_in(whole)

    def is_weak(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        """Whether a rule's rows are too few or too mixed to support its answer."""
        return outcome.is_weak(then, rows, whole)

    def refutes(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        """Whether a rule's rows show, beyond chance, that its answer is wrong."""
        return outcome.refutes(then, rows, whole)


class TreeTask(Task):
    """Give every row its best answer, with rules that never overlap."""


class ListTask(Task):
    """Give every row its best answer, with a short list in which the first match wins."""


class AlertTask(Task):
    """Catch the most cases with a few rules, within a budget or above a precision."""

    orders_figures = False

    def load(self, outcome: Outcome, rows: Statistics) -> Any:
        """How much of the budget these rows take. A budget that is a share counts weight."""
        return rows.rows if isinstance(self.budget, int) else outcome.size(rows)

    def capacity(self, outcome: Outcome, whole: Statistics) -> Any:
        """The budget in the units of `load`, for this table."""
        if isinstance(self.budget, int):
            return self.budget
        return outcome.size(whole) * (Fraction(self.budget[:-1]) / 100 if self.budget else 1)

    def breaches(self, outcome: Outcome, answered: Answered) -> list[Breach]:
        assert isinstance(outcome, Rate)
        flagged, whole = outcome.flagged(answered), total(rows for _, rows in answered)
        breaches = []
        if self.load(outcome, flagged) > self.capacity(outcome, whole):
            share = outcome.coverage(flagged, whole)
            breaches.append(Breach("budget", self.budget, share, flagged.rows))
        if self.precision and flagged.rows and outcome.level(flagged) < self.precision:
            breaches.append(
                Breach("precision", self.precision, outcome.level(flagged), flagged.rows)
            )
        return breaches

    def with_cutoff(self, outcome: Outcome, cutoff: float) -> Outcome:
        raise RulegenError(
            f"{option_name('cutoff')} does not go with alerts, whose rules all give one answer.",
            "cutoff",
        )

    def required_rate(self, outcome: Rate, whole: Statistics) -> float:
        return self.precision or outcome.level(whole)

    def is_weak(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        assert isinstance(outcome, Rate)
        low = outcome.interval(outcome.positive, rows)[0] if rows.rows else 0
        return outcome.flags(then) and low <= outcome.level(whole)

    def refutes(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        """Only an alert can be refuted, as nobody claims that the other rows hold no cases."""
        assert isinstance(outcome, Rate)
        high = outcome.interval(outcome.positive, rows)[1]
        return outcome.flags(then) and high < self.required_rate(outcome, whole)
