"""The target of each row of a table in memory, and the sums of groups of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.table import sums
from rulegen.table.sums import TAIL, Amounts, Extent, Span


@dataclass(frozen=True, eq=False)
class Response:
    outcome: Outcome
    labels: Array  # for each row, a position among the outcome's classes; 0 if it has none
    amounts: Amounts = Amounts()  # noqa: RUF009

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def slots(self) -> int:
        return len(self.outcome.classes) or 1

    @cached_property
    def rows(self) -> int:
        """As many as they stand for."""
        return len(self) if self.amounts.count is None else int(self.amounts.count.sum())

    def take(self, rows: Array) -> "Response":
        amounts = Amounts(*(None if own is None else own[rows] for own in self.amounts))
        return replace(self, labels=self.labels[rows], amounts=amounts)

    @cached_property
    def tails(self) -> tuple[list[float], list[float]]:
        """The lowest and the highest values, outermost first."""

        def lowest(values: Array) -> Array:
            rows = np.argpartition(values, min(TAIL, len(values)) - 1)[:TAIL]
            times = (
                1
                if self.amounts.count is None
                else self.amounts.count[rows].clip(0, TAIL).astype(int)
            )
            return np.sort(np.repeat(values[rows], times))[:TAIL]

        return lowest(self.amounts.value).tolist(), (0 - lowest(-self.amounts.value)).tolist()

    @cached_property
    def span(self) -> Span:
        if self.amounts.value is None or not len(self):
            return Span()
        span, (count, size, _) = Span.of(*self.tails, self.rows), self.amounts
        return span.over(float(np.average(size, weights=count))) if self.outcome.exposure else span

    @cached_property
    def fixed_point(self) -> tuple[list[Array | None], list[float]]:
        """For learning: what each row adds to each sum (None for 1), and the step of each sum."""
        amounts = self.amounts
        if self.outcome.weight and amounts.size is not None and np.ptp(amounts.size) == 0:
            amounts = amounts._replace(size=None)  # equal weights change nothing
        terms = sums.learning_terms(self.outcome, amounts, self.span)
        steps = [sums.step(_extent(term), self.rows) for term in terms]
        counted = [self._counted(sums.in_steps(*pair)) for pair in zip(terms, steps)]
        return [amounts.count, *counted], [1.0, *steps]

    def _counted(self, term: Array) -> Array:
        return term if self.amounts.count is None else term * self.amounts.count

    def add_up(self, keys: Array, size: int, rows: Any = slice(None)) -> Array:
        """For learning: (sums of a class, size). `keys` has these rows along its last axis."""
        found = []
        for own in self.fixed_point[0]:
            weights = None if own is None else np.broadcast_to(own[rows], keys.shape).ravel()
            found.append(np.bincount(keys.ravel(), weights, size))
        return (
            found[0][None] if len(found) == 1 and own is None else np.array(found, dtype=np.int64)
        )

    def sums(self, rows: Any = slice(None)) -> Array:
        """For learning: those of some rows together."""
        return self.add_up(self.labels[rows], self.slots, rows).ravel()

    def statistics(self) -> Statistics:
        return self.tally(np.zeros(len(self), dtype=np.intp), 1)[0]

    def tally(self, group: Array, groups: int) -> list[Statistics]:
        """The exact evidence of each group, given the group of each row."""
        keys, size = group * self.slots + self.labels, groups * self.slots

        def add(whole_numbers: Array | None) -> Array:
            return np.bincount(keys, whole_numbers, size).astype(np.int64).astype(object)

        totals = [add(self.amounts.count)]
        for term in sums.terms(self.outcome, self.amounts, self.span.centre):
            pieces = sums.pieces(term, _extent(term), self.rows)
            totals.append(sum(add(self._counted(piece)) * step for piece, step in pieces))  # type: ignore[arg-type]
        return by_group(self.outcome, np.array(totals).reshape(-1, groups, self.slots))


def by_group(outcome: Outcome, totals: Array) -> list[Statistics]:
    """From (terms, groups, classes)."""
    return [outcome.statistics(own.ravel().tolist()) for own in totals.swapaxes(0, 1)]


def _extent(term: Array) -> Extent:
    sizes = np.abs(term)
    largest = float(sizes.max(initial=0))
    return Extent(float(sizes.min(initial=largest, where=sizes > 0)), largest)
