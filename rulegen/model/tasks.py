"""What a rule set is for: a tree, a list, alerts or bands.

A task holds its own checks. `learner.induction`, `revise.refresh` and `emit.wording` each have
a table with a row for every task, and other code only asks a task for its limits.
"""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, Self

from rulegen.errors import RulegenError
from rulegen.interface import option_name
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Outcome, Statistics, total
from rulegen.model.outcomes.rate import VAGUE, Rate

SHARE_TOLERANCE = 0.02  # how far a band's share of the rows may be from the one that was asked for
DAYS_IN = {"day": Fraction(1), "week": Fraction(7), "month": Fraction(1461, 48)}


class Band(NamedTuple):
    """One decision. It has a share or a rate, except for the last band, which takes the rest."""

    name: str
    share: float | None = None  # of all rows, or of their weight
    rate: float | None = None  # that its rules must exceed

    def __str__(self) -> str:
        if self.share is not None:
            return f"{self.name} {100 * self.share:.10g}%"
        return self.name if self.rate is None else f"{self.name} > {100 * self.rate:.10g}%"


class Breach(NamedTuple):
    """A limit that the owner set, and that does not hold on some rows."""

    limit: Literal["budget", "precision", "share", "rate"]
    allowed: Any  # as the owner gave it. A band's share or rate is a fraction.
    actual: float  # the share of the table that is flagged or in the band, or those rows' rate
    rows: int  # that are flagged or in the band, with or without an outcome
    band: str | None = None  # whose share or rate it is


@dataclass(frozen=True)
class Task:
    """The owner's limits. Without any, as in a tree or a list, the outcome judges each rule."""

    budget: int | str | None = None  # a number of rows, a share such as "2%", or "10/day"
    precision: float | None = None
    value: str | None = None  # the column whose amount is to be caught
    time: str | None = None  # the column that dates the rows
    bands: tuple[Band, ...] = ()  # from the highest rate down
    days: int | None = field(default=None, compare=False)  # that the table at hand spans

    # Whether a direction also binds the rules' figures, and not only their answers.
    orders_figures: ClassVar[bool] = True

    @property
    def has_limits(self) -> bool:
        return bool(self.budget or self.precision or self.bands)

    @property
    def budget_period(self) -> str | None:
        """The period of a budget such as "10/day"."""
        return str(self.budget).partition("/")[2] or None

    @property
    def periods(self) -> Fraction:
        """How many of the budget's periods the table spans."""
        return (self.days or 0) / DAYS_IN[self.budget_period or "day"]

    @property
    def counts_rows(self) -> bool:
        """Whether the budget is in rows. A share is of the weight, where there is one."""
        return isinstance(self.budget, int) or bool(self.budget_period)

    @property
    def unknown_answer(self) -> Label | None:
        """The answer for a new value or an unexpected blank, unless the owner gives another."""
        return None

    def over(self, days: int | None) -> Self:
        """Return the task for a table that spans this many days."""
        return replace(self, days=days) if self.budget_period else self

    def load(self, outcome: Outcome, rows: Statistics) -> Any:
        """Return how much of a budget or a share these rows take, with or without an outcome."""
        return rows.volume if self.counts_rows else outcome.volume(rows)

    def capacity(self, outcome: Outcome, whole: Statistics) -> Any:
        """Return the budget in the units of `load`, for this table.

        A budget for each period sets no limit on a table whose days are unknown.
        """
        if isinstance(self.budget, int):
            return self.budget
        if self.budget_period and self.days:
            rows_a_period = Fraction(str(self.budget).partition("/")[0])
            return math.floor(rows_a_period * self.periods)
        if self.budget and not self.budget_period:
            return self.load(outcome, whole) * Fraction(self.budget[:-1]) / 100
        return self.load(outcome, whole)

    def share_of(self, outcome: Outcome, rows: Statistics, whole: Statistics) -> float:
        """Return these rows' share of the table's load."""
        return float(self.load(outcome, rows) / (self.load(outcome, whole) or 1))

    def rank(self, outcome: Outcome, then: Label) -> float | None:
        """Return a number that orders the answers. A referral is neither high nor low."""
        return None if outcome.classes and then not in outcome.classes else outcome.rank(then)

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

    def breaches(self, outcome: Outcome, answered: Answered) -> list[Breach]:
        assert isinstance(outcome, Rate)
        flagged, whole = outcome.flagged(answered), total(rows for _, rows in answered)
        breaches = []
        if self.load(outcome, flagged) > self.capacity(outcome, whole):
            share = self.share_of(outcome, flagged, whole)
            breaches.append(Breach("budget", self.budget, share, flagged.volume))
        if self.precision and flagged.rows and outcome.level(flagged) < self.precision:
            breaches.append(
                Breach("precision", self.precision, outcome.level(flagged), flagged.volume)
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


class BandTask(Task):
    """Sort the rows into named bands, from the highest rate down, with one short list."""

    orders_figures = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(band.name for band in self.bands)

    @property
    def by_share(self) -> bool:
        return self.bands[0].share is not None

    @property
    def shares(self) -> dict[str, float]:
        """The share that each band should have, the last included. Empty for bands by rate."""
        if not self.by_share:
            return {}
        shares = [band.share or 0.0 for band in self.bands[:-1]]
        return dict(zip(self.names, [*shares, round(1 - sum(shares), 12)]))

    @property
    def unknown_answer(self) -> Label:
        return self.bands[-2].name

    def rank(self, outcome: Outcome, then: Label) -> float | None:
        return -self.names.index(str(then)) if then in self.names else None

    def by_band(self, answered: Answered) -> dict[str, Statistics]:
        """Sum the rows that get each band."""
        none = answered[0][1] - answered[0][1]
        return {
            name: total([none, *(rows for then, rows in answered if then == name)])
            for name in self.names
        }

    def for_labelled_rows(self, outcome: Outcome, answered: Answered) -> Self:
        """Return the task with the shares that these bands have of the rows with an outcome."""
        whole, by_band = total(rows for _, rows in answered), self.by_band(answered)
        if not (self.by_share and whole.unlabelled):
            return self
        shares = (float(outcome.size(rows) / outcome.size(whole)) for rows in by_band.values())
        return replace(self, bands=(*map(Band, self.names[:-1], shares), self.bands[-1]))

    def breaches(self, outcome: Outcome, answered: Answered) -> list[Breach]:
        whole, by_band = total(rows for _, rows in answered), self.by_band(answered)
        shares, breaches = self.shares, []
        if shares:  # answers that are no band come out of the last band's share
            others = self.share_of(outcome, whole - total(by_band.values()), whole)
            shares[self.names[-1]] = max(round(shares[self.names[-1]] - others, 12), 0.0)
        for band in self.bands if whole.volume else ():
            rows, wanted = by_band[band.name], shares.get(band.name)
            share = self.share_of(outcome, rows, whole)
            if wanted is not None and round(abs(share - wanted), 9) > SHARE_TOLERANCE:
                breaches.append(Breach("share", wanted, share, rows.volume, band.name))
            if band.rate is not None and rows.rows and outcome.level(rows) <= band.rate:
                rate = outcome.level(rows)
                breaches.append(Breach("rate", band.rate, rate, rows.volume, band.name))
        return breaches

    def with_cutoff(self, outcome: Outcome, cutoff: float) -> Outcome:
        raise RulegenError(
            f"{option_name('cutoff')} does not go with bands. Learn again with other"
            f" {option_name('bands')}.",
            "cutoff",
        )

    def required_rate(self, outcome: Rate, whole: Statistics) -> float:
        """Return the rate that keeps a rule out of the last band, or else the table's rate."""
        return self.bands[-2].rate or outcome.level(whole)

    def is_weak(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        """A band's rule is weak if its rows say little of its rate."""
        assert isinstance(outcome, Rate)
        low, high = outcome.interval(outcome.positive, rows) if rows.rows else (0, 1)
        return high - low > VAGUE

    def refutes(self, outcome: Outcome, then: Label, rows: Statistics, whole: Statistics) -> bool:
        """Only a band with a rate makes a claim that a rule's rows can refute."""
        assert isinstance(outcome, Rate)
        rate = next((band.rate for band in self.bands if band.name == then), None)
        if rate is None or not rows.rows:
            return False
        return outcome.interval(outcome.positive, rows)[1] < rate
