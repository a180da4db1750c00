"""Sort a column's distinct numbers, and find each row's position among them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulegen.formats.raw import Array

SORTED_ROWS = 1000  # up to this many, nothing is faster than sorting them all
FIRST_ROWS, MOST_DECIMALS = 200, 6  # for guessing how many decimals a column has
STEPS_PER_ROW = 16  # with a wider range, marking the steps in use is slower than sorting
ROWS = 50_000  # scaled at a time, so that they stay in the processor's cache
SAMPLE, MOSTLY_DISTINCT = 20_000, 0.95
Ranks = tuple[Array, Array]


class Steps(NamedTuple):
    """A column's numbers as whole steps, such as cents."""

    scale: float  # steps in 1
    first: float  # the lowest number, in steps
    span: int  # the number of steps from the lowest to the highest, both included


def ranked(numbers: Array) -> Ranks:
    """Return the sorted distinct numbers and each row's position. NaN's is after the last."""
    return each_ranked(numbers[None])[0]


def each_ranked(columns: Array) -> list[Ranks]:
    """Rank each of several columns, given in the shape (columns, rows)."""
    counted = _by_counting(columns) if columns.shape[1] > SORTED_ROWS else {}
    return [counted.get(j) or _by_hashing_or_sorting(numbers) for j, numbers in enumerate(columns)]


def _by_hashing_or_sorting(numbers: Array) -> Ranks:
    sample = numbers[:SAMPLE]
    if len(numbers) > 5 * SAMPLE and len(np.unique(sample)) < MOSTLY_DISTINCT * len(sample):
        encoded = pa.array(numbers).dictionary_encode()
        values, positions = _by_sorting(encoded.dictionary.to_numpy())
        return values, positions.take(encoded.indices.to_numpy())
    return _by_sorting(numbers)


def _by_sorting(numbers: Array) -> Ranks:
    values, positions = np.unique(numbers + 0.0, return_inverse=True)
    values = values[~np.isnan(values)]
    return values, positions.astype(np.min_scalar_type(len(values)))


def _by_counting(columns: Array) -> dict[int, Ranks]:
    """Rank by a counting sort those columns whose numbers are whole steps in a narrow range."""
    lows, highs = (end.reduce(columns, axis=1).tolist() for end in (np.fmin, np.fmax))
    guesses = map(_guess_steps, columns, lows, highs)
    steps = {j: guess for j, guess in enumerate(guesses) if guess}
    if not steps:
        return {}
    if len(steps) < len(columns):
        columns = columns[list(steps)]
    scale, first, span = np.array(list(steps.values())).T[:, :, None]  # each (columns, 1)
    places, exact = np.empty(columns.shape, np.intp), np.ones(len(columns), bool)
    for start in range(0, columns.shape[1], ROWS):
        rows = slice(start, start + ROWS)
        scaled, is_exact = _in_steps(columns[:, rows], scale)
        exact &= is_exact
        if not exact.any():
            return {}
        scaled -= first
        places[:, rows] = np.fmin(scaled, span, out=scaled)  # which puts NaN after the last step
    return {j: _counted(places[k], steps[j]) for k, j in enumerate(steps) if exact[k]}


def _guess_steps(numbers: Array, low: float, high: float) -> Steps | None:
    """Return the steps that the first rows are in, or None if there are none or too many."""
    if not -1e15 < low <= high < 1e15:
        return None
    scales = (10.0**decimals for decimals in range(MOST_DECIMALS + 1))
    scale = next((s for s in scales if _in_steps(numbers[:FIRST_ROWS], s)[1]), None)
    if scale is None or (high - low) * scale > STEPS_PER_ROW * len(numbers):
        return None
    first = round(low * scale)
    return Steps(scale, float(first), round(high * scale) - first + 1)


def _in_steps(numbers: Array, scale: Array | float) -> tuple[Array, Any]:
    """Return the numbers in whole steps, and whether dividing gives each column back exactly."""
    steps = np.rint(numbers * scale)
    return steps, ((steps / scale == numbers) | np.isnan(numbers)).all(axis=-1)


def _counted(places: Array, steps: Steps) -> Ranks:
    """Rank one column, given each row's number of steps above the lowest."""
    in_use = np.zeros(steps.span + 1, bool)
    in_use[places] = True
    used = np.flatnonzero(in_use[:-1])
    positions = np.empty(len(in_use), np.min_scalar_type(len(used)))
    positions[used], positions[-1] = np.arange(len(used)), len(used)
    return (used + steps.first) / steps.scale, positions.take(places)
