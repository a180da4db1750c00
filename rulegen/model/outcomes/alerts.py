"""The outcome whose rules are alerts: a few that answer one class, within the owner's limits."""

import math
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, NamedTuple, Self

from rulegen.errors import RulegenError, plural
from rulegen.model.columns.column import Label
from rulegen.model.language.words import percent, word
from rulegen.model.outcomes.base import Answered, Statistics, total
from rulegen.model.outcomes.rate import Rate


class Catch(NamedTuple):
    """What some rules flag and find, as shares of a table."""

    flagged: float
    cases: float
    value: float | None
    precision: float


class Outlook(NamedTuple):
    """On rows that the rules were not chosen on."""

    precision: float | None = None  # of these rules
    budgets: tuple[Catch, ...] = ()  # of rules that were learned under others


@dataclass(frozen=True, kw_only=True)
class Alerts(Rate):
    budget: int | str | None = None  # rows, or a share such as "2%"
    precision: float | None = None
    value: str | None = None  # the column whose amount is to be caught
    time: str | None = None

    LISTED = ("coverage", "rate", "cases")
    REACHED = (
        *("value", "matches", "matches_rate", "matches_cases", "matches_value"),
        "changed_if_dropped",
    )
    SORT = "order"
    WEAK = "too few rows to be sure that it does better than chance."
    RATES_OBEY = False

    @classmethod
    def around(cls, rate: Rate, **limits: Any) -> Self:
        return cls(**{own.name: getattr(rate, own.name) for own in fields(rate)} | limits)

    @property
    def share_budget(self) -> Fraction | None:
        return Fraction(self.budget[:-1]) / 100 if isinstance(self.budget, str) else None

    def load(self, evidence: Statistics) -> Any:
        """What these rows take of the budget. A share is of the weight."""
        return evidence.rows if isinstance(self.budget, int) else self.size(evidence)

    def room(self, whole: Statistics) -> Any:
        return (
            self.budget
            if isinstance(self.budget, int)
            else self.size(whole) * (self.share_budget or 1)
        )

    def breaches(self, answered: Answered) -> list[str]:
        """A sentence for each limit that does not hold on these rows."""
        flagged, whole = self.flagged(answered), total(own for _, own in answered)
        found = []
        if self.load(flagged) > self.room(whole):
            share = f"{self.coverage(flagged, whole):.2%}"
            found.append(
                f"{plural(flagged.rows, 'alert')} ({share}) are over the budget of {self.budget}."
            )
        if self.precision and flagged.rows and self.level(flagged) < self.precision:
            level = math.floor(self.level(flagged) * 1000) / 1000
            found.append(f"A precision of {percent(level)} is below {percent(self.precision)}.")
        return found

    def with_cutoff(self, cutoff: float) -> Self:
        raise RulegenError("--cutoff does not go with alerts, whose rules all give one answer.")

    def cutoff_in(self, whole: Statistics) -> float:
        return self.precision or self.level(whole)

    def is_weak(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        low = self.interval(self.positive, evidence)[0] if evidence.rows else 0
        return self.flags(then) and low <= self.level(whole)

    def refutes(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        """The rows that get no alert are not said to be no cases."""
        is_low = self.interval(self.positive, evidence)[1] < self.cutoff_in(whole)
        return self.flags(then) and is_low

    def terms(self) -> str:
        return (
            f'Cases are the rows that are {word(self.positive)}, and "Rate" is their share: the'
            " precision. Figures are what a rule adds."
        )

    def remarks(self, whole: Statistics) -> list[str]:
        return super(Rate, self).remarks(whole)
