"""SQL that finds the bin of a number or date, by binary search in arrays.

That is several times faster than nested CASEs. A search is a list of expressions, each of which
uses the result of the one before it. The last gives the bin, counted from 1.
"""

from typing import Any

import numpy as np

from rulegen.db.engines import Engine
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import MOST_BINS, Bins

HALVINGS = MOST_BINS.bit_length()
GRID = 512  # equal cells over the range of the bins; arithmetic finds the cell of a number


def literal(value: Any, engine: Engine) -> str:
    if isinstance(value, str):
        return engine.dialect.day_literal.format(value)
    return engine.dialect.literal(float(value))


def _element(values: list[Any], kind: str, at: str, engine: Engine) -> str:
    """Return SQL for the element at index `at` of an array of this SQL type."""
    if engine.number_element and kind != "date":
        return engine.number_element.format(items=", ".join(map(repr, values)), type=kind, at=at)
    items = (str(value) if kind == "INTEGER" else literal(value, engine) for value in values)
    return engine.element.format(items=", ".join(items), type=kind, at=at)


def search(bins: Bins, engine: Engine, value: str, previous: str) -> list[str]:
    """Return the steps of the search. `value` and `previous` are the SQL names of their inputs."""
    if bins.exact:
        return [value]
    kind = "date" if bins.column.kind == "date" else engine.dialect.double

    def end_of(positions: range, at: str) -> str:
        """Return SQL for the high end of the bin at index `at` among these positions."""
        return _element(bins.high.take(positions, mode="clip").tolist(), kind, at, engine)

    if kind != "date" and (start := _grid_lookup(bins.high, engine, value)):
        first, halvings = start
        steps = [first]
        for half in (2**power for power in reversed(range(halvings))):
            middle = end_of(range(half - 1, half + len(bins) + 2**halvings), previous)
            steps.append(f"{previous} + {half} * CAST({value} > {middle} AS INTEGER)")
        return steps
    # After step s, the result says in which of 2^(s+1) equal runs of bins the value lies.
    steps = []
    for step in range(HALVINGS):
        half, run = 2 ** (HALVINGS - step - 1), previous if step else "1"
        middle = end_of(range(half - 1, 2**HALVINGS - 1, 2 * half), run)
        steps.append(f"2 * {run} - CAST({value} <= {middle} AS INTEGER)")
    return steps


def _grid_lookup(ends: Array, engine: Engine, value: str) -> tuple[str, int] | None:
    """Return SQL for the first bin that a value's grid cell touches, and the halvings left.

    Return None if the bins are too uneven for a grid to help. The engine's doubles round as NumPy's
    do, so both put each bin's end in the same cell.
    """
    low, high = float(ends[0]), float(ends[-2] if len(ends) > 2 else ends[0])
    if not 1e-100 < high - low < 1e100 or high - low < 1e-9 * abs(low):
        return None
    width = (high - low) / GRID
    origin, scale = low - 2 * width, 1 / width
    grid_cell = np.floor((ends[:-1] - origin) * scale).astype(np.intp)
    halvings = int(np.bincount(grid_cell).max()).bit_length()
    if halvings > HALVINGS // 2:
        return None
    first = grid_cell.searchsorted(np.arange(1, grid_cell[-1] + 1)) + 1
    doubles = (
        f"CAST({literal(n, engine)} AS {engine.dialect.double})" for n in (low, high, origin, scale)
    )
    at = "CAST(FLOOR((LEAST(GREATEST({}, {}), {}) - {}) * {}) AS INTEGER)".format(value, *doubles)
    return _element(first.tolist(), "INTEGER", at, engine), halvings
