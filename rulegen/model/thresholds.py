"""Where in a gap between two values a threshold goes."""

import sys
from datetime import date
from decimal import ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any

# Enough digits for the sum of the largest and the smallest double.
EXACT = Context(prec=800, rounding=ROUND_FLOOR)


def threshold(low: Any, high: Any) -> Any:
    """A cut with `low <= cut < high`, for numbers or ISO days."""
    if isinstance(low, str):
        first, last = date.fromisoformat(low), date.fromisoformat(high)
        return (first + (last - first) // 2).isoformat()
    # Infinity is read as the largest double. Halfway to it is no place for a cut.
    if high == sys.float_info.max:
        return float(low)
    if low == -sys.float_info.max:
        low = max(low, float(high) - max(abs(float(high)), 1))
    with localcontext(EXACT):
        return _shortest_in_middle_half(float(low), float(high))


def _shortest_in_middle_half(low: float, high: float) -> float:
    """Fewest digits, then nearest the midpoint, then the larger; `low` if no double fits."""
    # The gap as people read it: 0.1 is a tenth here, not the double next to it.
    start, end = Decimal(repr(low)), Decimal(repr(high))
    half = Decimal("0.5")
    middle, reach = (start + end) * half, (end - start) * half * half
    largest = max(abs(start), abs(end)).adjusted() + 1
    for place in range(largest, largest - 20, -1):
        nearest = (middle.scaleb(-place) + half).to_integral_value().scaleb(place)
        if abs(nearest - middle) <= reach and low < float(nearest) < high:
            return float(nearest) + 0.0
    return low
