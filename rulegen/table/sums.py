"""Sum the outcome's statistics exactly, so that the order of the rows cannot change them.

Doubles add exactly while they are whole and their total stays under 2^53. So each row's terms are
turned into fixed-point numbers: one whole number for learning, and for reported figures as many as
hold all the digits. The arithmetic runs alike on NumPy arrays and on SQL expressions.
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
TAIL = 4  # how many values at each end are candidates for outliers
OUTLIER_DISTANCE = 3  # in multiples of the range of the other values


class Amounts(NamedTuple):
    """Each row's numbers, as arrays or SQL expressions. None where there is no such column."""

    count: Any = None
    size: Any = None  # the weight or the exposure
    value: Any = None


class Extent(NamedTuple):
    """The range of a term's magnitudes other than 0. Both ends are 0 if it has none."""

    smallest: float
    largest: float


@dataclass(frozen=True)
class Span:
    """Where a quantity's values lie, leaving out extreme outliers."""

    centre: float = 0.0  # subtracted from the values, so that their squares keep their digits
    low: float = -math.inf
    high: float = math.inf
    steepest: float = math.inf  # the highest rate that counts in the dispersion

    @classmethod
    def of(cls, lowest: Sequence[float], highest: Sequence[float], rows: int) -> "Span":
        """Find the span from the TAIL lowest and highest values, each listed outermost first."""
        centre, width = lowest[-1], highest[-1] - lowest[-1]
        if rows < 5 * TAIL or width <= 0:
            return cls(centre, lowest[0], highest[0])
        low = min(value for value in lowest if value >= lowest[-1] - OUTLIER_DISTANCE * width)
        high = max(value for value in highest if value <= highest[-1] + OUTLIER_DISTANCE * width)
        return cls(centre, low, high)

    def over(self, mean_exposure: float) -> "Span":
        """Cap the rate, so that a large claim on a tiny exposure cannot inflate the dispersion."""
        # Rounding to a power of two hides the effect of row order on the mean.
        usual_exposure = 2.0 ** math.floor(math.log2(mean_exposure) + 1e-6)
        return replace(self, steepest=self.high / usual_exposure)


def terms(outcome: Outcome, amounts: Amounts, centre: float) -> list[Any]:
    """Return what each row adds to each sum but the count, in `Outcome.statistics` order."""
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
    """Return the terms that splits are scored on: centred, and with outliers clipped."""
    if amounts.value is None:
        return terms(outcome, amounts, 0)
    clipped = amounts._replace(value=amounts.value.clip(span.low, span.high))
    if outcome.exposure:
        value, size = clipped.value, clipped.size
        return [value, value * (value / size).clip(0, span.steepest), size]
    return terms(outcome, clipped, span.centre)[1:]


def _bits(rows: int) -> int:
    """Return how many bits each row's number may have for the total to stay exact."""
    return 52 - rows.bit_length()


def step(extent: Extent, rows: int) -> float:
    """Return the finest power of two in which a term can be summed exactly over so many rows."""
    return math.ldexp(1, max(math.frexp(extent.largest)[1] - _bits(rows), -1000))


def in_steps(term: Any, step: float) -> Any:
    """Round a term to whole steps. Engines agree on FLOOR, but not on rounding a half."""
    lifted = term * (1 / step) + 0.5
    return np.floor(lifted) if isinstance(lifted, np.ndarray) else lifted.floor()


def pieces(term: Any, extent: Extent, rows: int) -> Iterator[tuple[Any, Fraction]]:
    """Split a term into whole numbers, each with its step, that add up to it exactly."""
    unit, above = step(extent, rows), None
    finest = math.ldexp(1, math.frexp(extent.smallest)[1] - 53)
    for _ in range(MOST_BITS // _bits(rows)):
        rounded = (term * (1 / unit)).round()
        yield rounded if above is None else rounded - above * 2.0 ** _bits(rows), Fraction(unit)
        if unit <= max(finest, 1e-280):
            return
        unit, above = unit / 2 ** _bits(rows), rounded
