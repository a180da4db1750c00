"""Where in a gap between two values a threshold goes, and the round ones near it."""

import math
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any

from rulegen.model.predicates.predicate import Sign

# Enough digits for the sum of the largest and the smallest double.
EXACT = Context(prec=800, rounding=ROUND_FLOOR)
MOST_RANKS = 7  # four digits


def threshold(low: Any, high: Any) -> Any:
    """Return a cut with `low <= cut < high`, for numbers or ISO days."""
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
    """Prefer few digits, then the midpoint, then the larger. Return `low` if no double fits."""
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


def rounder(cut: Any, whole_numbers: bool) -> list[tuple[int, Any]]:
    """Return the round numbers or month ends on both sides of a cut, which may be one of them.

    Each comes with its rank: 0 for one digit, 1 for two that end in 5, 2 for any two, and so on.
    They are sorted by rank and nearness, and none ranks worse than the cut itself.
    """
    nearest: list[tuple[int, Any]]
    if as_strict(cut) is not None:
        return []
    if isinstance(cut, str):
        day = date.fromisoformat(cut)
        steps = enumerate((12, 3, 1))  # years, quarters and months
        ends = [(rank, end) for rank, months in steps for end in _ends_around(day, months)]
        nearest = [
            (rank, end.isoformat())
            for rank, end in sorted(ends, key=lambda e: (e[0], abs(e[1] - day)))
        ]
    else:
        nearest = [
            (rank, float(n) + 0.0) for rank, n in _numbers_around(Decimal(repr(cut)), whole_numbers)
        ]
    ranks: dict[Any, int] = {}
    for rank, value in nearest:
        if isinstance(value, str) or math.isfinite(value):
            ranks.setdefault(value, rank)
    return [(rank, value) for value, rank in ranks.items() if rank <= ranks.get(cut, rank)]


def _numbers_around(cut: Decimal, whole_numbers: bool) -> Iterator[tuple[int, Decimal]]:
    place = max(cut.adjusted(), 0) if whole_numbers else cut.adjusted()
    for rank in range(MOST_RANKS):
        step = Decimal(5 if rank % 2 else 1).scaleb(place - (rank + 1) // 2)
        if whole_numbers and step < 1:
            return
        below = (cut / step).to_integral_value(ROUND_FLOOR) * step
        yield from ((rank, n) for n in sorted((below, below + step), key=lambda n: abs(n - cut)))
    if whole_numbers:
        yield MOST_RANKS, cut.to_integral_value(ROUND_FLOOR)


def _ends_around(day: date, months: int) -> Iterator[date]:
    start = (day.year * 12 + day.month - 1) // months * months
    for year, month in (divmod(start, 12), divmod(start + months, 12)):
        if 1 < year <= 9999:
            yield date(year, month + 1, 1) - timedelta(1)


def just_below(number: float) -> float:
    """Rules have only `up to` and `above`, so `< 18` is kept as up to the double before 18."""
    return math.nextafter(number, -math.inf)


def as_strict(bound: Any) -> float | None:
    """Undo `just_below`: return the short number that is next above this bound, if any is."""
    if not isinstance(bound, float) or (len(repr(bound)) < 17 and bound != just_below(0)):
        return None
    above = math.nextafter(bound, math.inf) + 0.0
    return above if len(repr(above)) < 13 and math.isfinite(above) else None


def comparisons(above: Any, up_to: Any) -> list[tuple[Sign, Any]]:
    """Return the signs and numbers that a value must pass, as people would write them."""
    if isinstance(up_to, float) and above == just_below(up_to):
        return [("=", up_to)]
    signed: list[tuple[Sign, Any]] = []
    sides: list[tuple[Any, Sign, Sign]] = [(above, ">", ">="), (up_to, "<=", "<")]
    for bound, sign, strict_sign in sides:
        if bound is not None:
            strict = as_strict(bound)
            signed.append((sign, bound) if strict is None else (strict_sign, strict))
    return signed
