"""Round values along a plot's axes, and the stops that a dragged cut snaps to."""

import math
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any

from rulegen.model.columns.column import show
from rulegen.model.language.words import amount
from rulegen.revise.distribution import round_width

STOPS = 225  # at most about this many along a plot, so that each is a few pixels from the next
SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


def round_step(least: float) -> Decimal:
    """Return a round step of at least this size. A tenth counts as round, though no double is."""
    return round_width(least * (1 - 1e-9))


def short_text(value: float | str) -> str:
    """Write a number or an ISO day as the label of an axis."""
    if isinstance(value, str):
        return value
    if abs(value) >= 1e12:
        return f"{value:.3g}"
    for unit, suffix in SUFFIXES if abs(value) >= 10_000 else ():
        if abs(value) >= unit:
            return amount(value / unit, 6) + suffix
    return show(float(f"{value:.6g}"))


def stops(edges: Sequence[Any], lowest: Any, highest: Any) -> list[dict[str, Any]]:
    """Return the edges of the bins and round values between them, each with its place from 0 to 1.

    Those that would leave no row on one side are left out, unless no others remain.
    """
    bins = len(edges) - 1
    whole_numbers = all(isinstance(n, float) and n.is_integer() for n in (lowest, highest, *edges))
    places = {edge: j / bins for j, edge in enumerate(edges)}
    for low, high in pairwise(edges):
        for value, share in _inside(low, high, max(STOPS // bins, 1), whole_numbers):
            places.setdefault(value, places[low] + share / bins)
    values = sorted([value for value in places if lowest <= value < highest] or places)
    return [{"text": show(value), "place": round(places[value], 5)} for value in values]


def _inside(low: Any, high: Any, most: int, whole_numbers: bool) -> list[tuple[Any, float]]:
    """Return round values between two edges, each with how far it is from one to the other."""
    if isinstance(low, str):
        first, last = (date.fromisoformat(day).toordinal() for day in (low, high))
        days = [day for day in range(first + 1, last) if _is_round_day(day, (last - first) / most)]
        return [(str(date.fromordinal(day)), (day - first) / (last - first)) for day in days]
    if not math.isfinite(high - low):
        return []
    step = round_step(max((high - low) / most, 1 if whole_numbers else 0))
    multiples = range(math.ceil(Decimal(low) / step), math.floor(Decimal(high) / step) + 1)
    values = [float(step * multiple) + 0.0 for multiple in multiples]
    return [(value, (value - low) / (high - low)) for value in values]


def _is_round_day(ordinal: int, spacing: float) -> bool:
    """Whether a day is a stop: any day, or the end of a week, month or year as stops thin out."""
    if spacing <= 3:
        return True
    next_day = date.fromordinal(ordinal + 1)
    if spacing <= 5:
        return next_day.weekday() == 0
    return next_day.day == 1 and (spacing <= 100 or next_day.month == 1)
