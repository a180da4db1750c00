"""The outcome whose rules are segments, each with its rate of one class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.model.columns.column import Label, show
from rulegen.model.outcomes.base import REFUTING, Answered, Figures, Statistics, total
from rulegen.model.outcomes.classes import Classes, find_class, same_number
from rulegen.model.outcomes.significance import binomial_test

VAGUE = 1 / 3  # the width of an interval that says little of a rate


def _sizes(outcome: Classes) -> dict[str, Any]:
    """Return the fields that say how much a row counts."""
    return {"count": outcome.count, "weight": outcome.weight, **outcome.grouping}


@dataclass(frozen=True, kw_only=True)
class Rate(Classes):
    """How often one class occurs. All the others count as a second class."""

    positive: Label = field()

    HEADLINE = "rate"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy", "rate": "rate"}
    SEGMENTS = True

    @classmethod
    def of(cls, classes: Classes, wanted: Label, cutoff: float | None) -> Self:
        labels = classes.classes
        positive = find_class(wanted, labels, "positive")
        if len(labels) == 1:
            raise option_error(
                "positive",
                f"every row is {quoted(positive)}, so no rate can differ. Give a table that also"
                " has rows of another class.",
            )
        if len(labels) > 2:
            positive = show(positive)
            labels = tuple(sorted([positive, f"not {positive}"]))
        return cls(classes.target, labels, positive=positive, cutoff=cutoff, **_sizes(classes))

    def position(self, value: Label) -> int | None:
        rest = f"not {show(self.positive)}"
        if rest not in self.classes:
            return super().position(value)
        is_number = type(value) in (int, float)
        hit = same_number(value, self.positive) if is_number else show(value) == self.positive
        return super().position(self.positive if hit else rest)

    def plain(self) -> Classes:
        return Classes(self.target, self.classes, costs=self.costs, **_sizes(self))

    def with_cutoff(self, cutoff: float) -> Self:
        return super().with_cutoff(cutoff) if self.costs else replace(self, cutoff=cutoff)

    def check_refreshable(self, whole: Statistics, source: str) -> None:
        if not all(self.counts(whole)):
            raise RulegenError(
                f"{source} needs both rows that are {quoted(self.positive)} and rows that are not,"
                " so that rates can be compared. Refresh when there are more rows."
            )

    @property
    def negative(self) -> Label:
        return self.classes[1 - self._positions[self.positive]]

    def rank(self, then: Label) -> float:
        return then == self.positive

    def level(self, statistics: Statistics) -> float:
        return self.share(self.positive, statistics)

    def cutoff_in(self, whole: Statistics) -> float:
        """Return the given cutoff, else the costs' break-even rate, else the table's rate."""
        if self.cutoff is not None:
            return self.cutoff
        return self._break_even(self.positive) if self.costs else self.level(whole)

    def answer(self, statistics: Statistics, whole: Statistics) -> Label:
        """Flag rows that reach a set cutoff. The table's rate must be exceeded, as it is usual."""
        rate, cutoff = self.level(statistics), self.cutoff_in(whole)
        is_set = self.cutoff is not None or bool(self.costs)
        return self.positive if rate > cutoff or (rate == cutoff and is_set) else self.negative

    def share_of_cases(self, statistics: Statistics, whole: Statistics) -> float:
        """Return these rows' share of all cases, which are the rows of the positive class."""
        cases, all_cases = (
            self._of(self.positive, self.weights(rows)) for rows in (statistics, whole)
        )
        return float(cases / (all_cases or 1))

    def flags(self, then: Label) -> bool:
        """Whether this answer is an alert."""
        return then == self.positive or (self.is_action(then) and then != self.usual)

    @property
    def alarm(self) -> Label:
        """The answer of a new alert: a policy's last action, or else the positive class."""
        actions = filter(self.flags, reversed(self.actions)) if self.usual is not None else iter(())
        return next(actions, self.positive)

    def flagged(self, answered: Answered) -> Statistics:
        """Sum the rows that get the positive class, or an action other than the default's."""
        none = answered[0][1] - answered[0][1]
        return total([none, *(part for then, part in answered if self.flags(then))])

    def figures(self, then: Label, statistics: Statistics, whole: Statistics) -> Figures:
        return super().figures(then, statistics, whole) | {
            "lift": self._lift(self.positive, statistics, whole),
            "rate": self.level(statistics) if statistics.rows else None,
            "rate_interval": self.interval(self.positive, statistics) if statistics.rows else None,
            "cases": self.share_of_cases(statistics, whole),
        }

    def is_weak(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        low, high = self.interval(self.positive, statistics) if statistics.rows else (0, 1)
        if self.is_action(then):
            return high - low > VAGUE
        return low < self.cutoff_in(whole) < high or high - low > VAGUE

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        return super().change_p_value(self.positive, before, now)

    def refutes(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        chance = binomial_test(*self._hits(self.positive, statistics), self.cutoff_in(whole))
        return self.answer(statistics, whole) != then and chance < REFUTING

    def forecast(self, then: Label, statistics: Statistics) -> Label:
        """Return the rate, with half a row of each class added so that no loss is infinite."""
        hits, rows = self._hits(self.positive, statistics)
        return (hits + 0.5) / (rows + 1)

    def loss_reduction(
        self, first: Label, second: Label, statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """Use log loss in bits, with the odds scaled by the costs as they are in learning."""
        cost, other = (self.costs.get(label, 1) for label in (self.positive, self.negative))
        was, now = (1 / (1 + other * (1 / float(rate) - 1) / cost) for rate in (first, second))
        saved = {
            self.positive: cost * math.log2(now / was),
            self.negative: other * math.log2((1 - now) / (1 - was)),
        }
        return self._total_saving(saved, statistics, whole)
