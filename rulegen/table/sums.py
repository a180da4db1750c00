"""What each row adds to the sums of an outcome, so that no order of adding changes them.

Doubles add exactly while they are whole and their total stays under 2^53. So each term is scaled
and cut into whole numbers: one for learning, and for the figures as many as hold all its digits.
The arithmetic here runs alike on NumPy's arrays and on `sql.expression.Expression`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rulegen.model.outcomes.base import Outcome

MOST_ROWS = 10**12  # which leaves 12 bits for each piece
MOST_BITS = 600  # of a term, so that scaling its pieces cannot overflow
TAIL = 4  # the values at each end that show whether those beyond are wild
WILD = 3  # times the span of the other values


class Amounts(NamedTuple):
    """Columns of numbers, each None where the outcome has no such column."""

    count: Any = None
    size: Any = None  # the weight or the exposure
    value: Any = None


class Extent(NamedTuple):
    """Of a term's magnitudes other than 0. Both are 0 if it has none."""

    smallest: float
    largest: float


@dataclass(frozen=True)
class Span:
    """Where a quantity's values lie."""

    centre: float = 0.0  # near them, so that squares keep their digits
    low: float = -math.inf  # without any that are wild
    high: float = math.inf
    steepest: float = math.inf  # the highest rate that counts in the dispersion

    @classmethod
    def of(cls, lowest: Sequence[float], highest: Sequence[float], rows: int) -> "Span":
        """From the TAIL values at each end, outermost first."""
        centre, width = lowest[-1], highest[-1] - lowest[-1]
        if rows < 5 * TAIL or width <= 0:
            return cls(centre, lowest[0], highest[0])
        low = min(value for value in lowest if value >= lowest[-1] - WILD * width)
        high = max(value for value in highest if value <= highest[-1] + WILD * width)
        return cls(centre, low, high)

    def over(self, mean_exposure: float) -> "Span":
        """A large claim on one day is no more noise than on a usual exposure."""
        usual = 2.0 ** math.floor(math.log2(mean_exposure) + 1e-6)  # whatever the order of adding
        return replace(self, steepest=self.high / usual)


def terms(outcome: Outcome, amounts: Amounts, centre: float) -> list[Any]:
    """Beside the 1 of each row. `Outcome.statistics` takes their totals, each for every class."""
    size, value = amounts.size, amounts.value
    if value is None:
        return [] if size is None else [size, size * size]
    if outcome.exposure:
        return [value, value, value * value / size, size]
    offset = value - centre
    if size is None:
        return [value, offset, offset * offset]
    return [size * value, size * offset, size * offset * offset, size, size * size]


def learning_terms(outcome: Outcome, amounts: Amounts, span: Span) -> list[Any]:
    """The same with wild values drawn in, and with offsets in place of values."""
    if amounts.value is None:
        return terms(outcome, amounts, 0)
    drawn_in = amounts._replace(value=amounts.value.clip(span.low, span.high))
    if outcome.exposure:
        value, size = drawn_in.value, drawn_in.size
        return [value, value * (value / size).clip(0, span.steepest), size]
    return terms(outcome, drawn_in, span.centre)[1:]


def _bits(rows: int) -> int:
    return 52 - rows.bit_length()


def step(extent: Extent, rows: int) -> float:
    """The finest power of two in which a term can be counted over so many rows."""
    return math.ldexp(1, max(math.frexp(extent.largest)[1] - _bits(rows), -1000))


def in_steps(term: Any, step: float) -> Any:
    """Engines agree on the floor, as they do not on rounding a half."""
    lifted = term * (1 / step) + 0.5
    return np.floor(lifted) if isinstance(lifted, np.ndarray) else lifted.floor()


def pieces(term: Any, extent: Extent, rows: int) -> Iterator[tuple[Any, Fraction]]:
    """Whole numbers, each with its step, that add up to the term exactly."""
    unit, above = step(extent, rows), None
    finest = math.ldexp(1, math.frexp(extent.smallest)[1] - 53)
    for _ in range(MOST_BITS // _bits(rows)):
        rounded = (term * (1 / unit)).round()
        yield rounded if above is None else rounded - above * 2.0 ** _bits(rows), Fraction(unit)
        if unit <= max(finest, 1e-280):
            return
        unit, above = unit / 2 ** _bits(rows), rounded
