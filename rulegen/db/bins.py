"""SQL that finds the bin of a number or date, by binary search in arrays.

That is several times faster than nested CASEs. Each step needs the one before, so they are given
as a list of expressions, in which `k` is the last one's result. The last gives the bin, from 1.
"""

from typing import Any

import numpy as np

from rulegen.db.engines import Engine
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import MOST_BINS, Bins

HALVINGS = MOST_BINS.bit_length()
GRID = 512  # equal stretches, of which arithmetic finds the one that holds a number


def literal(value: Any, engine: Engine) -> str:
    if isinstance(value, str):
        return engine.dialect.day_literal.format(value)
    return engine.dialect.literal(float(value))


def search(bins: Bins, engine: Engine, v: str, k: str) -> list[str]:
    if bins.exact:
        return [v]
    kind = "date" if bins.column.kind == "date" else engine.dialect.double

    def end_of(positions: range, at: str) -> str:
        """The high end of one of these bins."""
        ends = bins.high.take(positions, mode="clip").tolist()
        items = ", ".join(literal(end, engine) for end in ends)
        return engine.element.format(items=items, type=kind, at=at)

    if kind != "date" and (start := _near(bins.high, engine, v)):
        first, halvings = start
        steps = [first]
        for half in (2**power for power in reversed(range(halvings))):
            middle = end_of(range(half - 1, half + len(bins) + 2**halvings), k)
            steps.append(f"{k} + {half} * CAST({v} > {middle} AS INTEGER)")
        return steps
    # After step s, `k` says in which of 2^(s+1) equal runs of bins the value lies.
    steps = []
    for step in range(HALVINGS):
        half, run = 2 ** (HALVINGS - step - 1), k if step else "1"
        middle = end_of(range(half - 1, 2**HALVINGS - 1, 2 * half), run)
        steps.append(f"2 * {run} - CAST({v} <= {middle} AS INTEGER)")
    return steps


def _near(ends: Array, engine: Engine, v: str) -> tuple[str, int] | None:
    """The lowest bin that the value's stretch reaches into, and the halvings that are then left.

    The engine's doubles round as NumPy's do, so both put each bin's end in the same stretch.
    """
    low, high = float(ends[0]), float(ends[-2] if len(ends) > 2 else ends[0])
    if not 1e-100 < high - low < 1e100 or high - low < 1e-9 * abs(low):
        return None
    width = (high - low) / GRID
    origin, scale = low - 2 * width, 1 / width
    stretch = np.floor((ends[:-1] - origin) * scale).astype(np.intp)
    halvings = int(np.bincount(stretch).max()).bit_length()
    if halvings > HALVINGS // 2:
        return None
    first = stretch.searchsorted(np.arange(1, stretch[-1] + 1)) + 1
    doubles = (
        f"CAST({literal(n, engine)} AS {engine.dialect.double})" for n in (low, high, origin, scale)
    )
    at = "CAST(FLOOR((LEAST(GREATEST({}, {}), {}) - {}) * {}) AS INTEGER)".format(v, *doubles)
    items = ", ".join(map(str, first.tolist()))
    return engine.element.format(items=items, type="INTEGER", at=at), halvings
