"""Each row's target in a table in memory, and its sums over groups of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.classes import without_target
from rulegen.table import sums
from rulegen.table.sums import TAIL, Amounts, Extent, Span


@dataclass(frozen=True, eq=False)
class Response:
    outcome: Outcome
    labels: Array  # for each row, a position among the outcome's classes; 0 if it has none
    amounts: Amounts = Amounts()  # noqa: RUF009
    # Marks the rows that have no outcome, if any. Their labels and values mean nothing, so such a
    # response is only for `tally` and `statistics`. A learner gets `labelled`.
    unlabelled: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def slots(self) -> int:
        """The number of classes, or 1 for a quantity."""
        return len(self.outcome.classes) or 1

    @cached_property
    def rows(self) -> int:
        """The number of rows, with each counted as often as its count says."""
        return len(self) if self.amounts.count is None else int(self.amounts.count.sum())

    def take(self, rows: Array) -> "Response":
        amounts = Amounts(*(None if column is None else column[rows] for column in self.amounts))
        unlabelled = None if self.unlabelled is None else if_any(self.unlabelled[rows])
        return Response(self.outcome, self.labels[rows], amounts, unlabelled)

    @property
    def has_outcomes(self) -> bool:
        return len(self) > 0 if self.unlabelled is None else not self.unlabelled.all()

    @property
    def labelled_rows(self) -> Any:
        """An index that picks the rows that have an outcome."""
        return slice(None) if self.unlabelled is None else np.flatnonzero(~self.unlabelled)

    @cached_property
    def labelled(self) -> "Response":
        """The rows that have an outcome."""
        return self.take(self.labelled_rows)

    def only_counted(self) -> "Response":
        """Return the same rows with their counts and weights, and no outcomes."""
        sizes = Amounts(self.amounts.count, self.amounts.size if self.outcome.weight else None)
        return Response(without_target(self.outcome), np.zeros_like(self.labels), sizes)

    @cached_property
    def tails(self) -> tuple[list[float], list[float]]:
        """The lowest and the highest values, outermost first."""

        def lowest(values: Array) -> Array:
            rows = np.argpartition(values, min(TAIL, len(values)) - 1)[:TAIL]
            counts = self.amounts.count
            times = 1 if counts is None else counts[rows].clip(0, TAIL).astype(int)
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
        """What each row adds to each of the learner's sums (None for 1), and each sum's step."""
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
        """Total the learner's sums by key, as (terms, size). The last axis of `keys` is `rows`."""
        totals = []
        for term in self.fixed_point[0]:
            weights = None if term is None else np.broadcast_to(term[rows], keys.shape).ravel()
            totals.append(np.bincount(keys.ravel(), weights, size))
        only_counts = len(totals) == 1 and term is None  # which need no copy or cast
        return totals[0][None] if only_counts else np.array(totals, dtype=np.int64)

    def sums(self, rows: Any = slice(None)) -> Array:
        """Return the learner's sums over these rows."""
        return self.add_up(self.labels[rows], self.slots, rows).ravel()

    def statistics(self) -> Statistics:
        return self.tally(np.zeros(len(self), dtype=np.intp), 1)[0]

    @property
    def centre(self) -> float:
        """The value that a quantity's squares are summed around."""
        return (self if self.unlabelled is None else self.labelled).span.centre

    def tally(self, group: Array, groups: int, centre: float | None = None) -> list[Statistics]:
        """Return the exact statistics of each group, given each row's group.

        With the `centre` of a larger table, they are those that its tally gives, to the last bit.
        """
        if self.unlabelled is not None:
            counting = self.take(self.unlabelled).only_counted()
            labelled = self.labelled.tally(group[self.labelled_rows], groups, centre)
            unlabelled = counting.tally(group[self.unlabelled], groups)
            return list(map(Statistics.with_unlabelled, labelled, unlabelled))
        keys, size = group * self.slots + self.labels, groups * self.slots

        def add(whole_numbers: Array | None) -> Array:
            return np.bincount(keys, whole_numbers, size).astype(np.int64).astype(object)

        totals = [add(self.amounts.count)]
        for pieces in self.exact_terms(self.centre if centre is None else centre):
            totals.append(sum(add(piece) * step for piece, step in pieces))  # type: ignore[arg-type]
        return by_group(self.outcome, np.array(totals).reshape(-1, groups, self.slots))

    def exact_terms(self, centre: float) -> Iterable[Iterable[tuple[Array, Fraction]]]:
        """Yield what each row adds to each sum, as pieces of whole numbers with their steps."""
        for term in sums.terms(self.outcome, self.amounts, centre):
            pieces = sums.pieces(term, _extent(term), self.rows)
            yield ((self._counted(piece), step) for piece, step in pieces)


def if_any(mask: Array) -> Array | None:
    return mask if mask.any() else None


def by_group(outcome: Outcome, totals: Array) -> list[Statistics]:
    """Turn totals of shape (terms, groups, classes) into each group's statistics."""
    return [outcome.statistics(group.ravel().tolist()) for group in totals.swapaxes(0, 1)]


def _extent(term: Array) -> Extent:
    magnitudes = np.abs(term)
    largest = float(magnitudes.max(initial=0))
    return Extent(float(magnitudes.min(initial=largest, where=magnitudes > 0)), largest)
