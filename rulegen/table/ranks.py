"""Sort a column's distinct numbers, and find each row's position among them."""

import numpy as np
import pyarrow as pa

from rulegen.formats.raw import Array

SORTED_ROWS = 1000  # up to this many, nothing is faster than sorting them all
FIRST_ROWS, MOST_DECIMALS = 200, 6  # for guessing how many decimals a column has
STEPS_PER_ROW = 16  # with a wider range, marking the steps in use is slower than sorting
ROWS = 50_000  # scaled at a time, so that they stay in the processor's cache
SAMPLE, MOSTLY_DISTINCT = 20_000, 0.95


def ranked(numbers: Array) -> tuple[Array, Array]:
    """Return the sorted distinct numbers and each row's position. NaN's is after the last."""
    if len(numbers) > SORTED_ROWS and (counted := _by_counting(numbers)):
        return counted
    sample = numbers[:SAMPLE]
    if len(numbers) > 5 * SAMPLE and len(np.unique(sample)) < MOSTLY_DISTINCT * len(sample):
        encoded = pa.array(numbers).dictionary_encode()
        values, positions = _by_sorting(encoded.dictionary.to_numpy())
        return values, positions.take(encoded.indices.to_numpy())
    return _by_sorting(numbers)


def _by_sorting(numbers: Array) -> tuple[Array, Array]:
    values, positions = np.unique(numbers + 0.0, return_inverse=True)
    values = values[~np.isnan(values)]
    return values, positions.astype(np.min_scalar_type(len(values)))


def _by_counting(numbers: Array) -> tuple[Array, Array] | None:
    """Rank numbers by a counting sort, if all are whole steps, such as cents, in a narrow range."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not -1e15 < low <= high < 1e15:
        return None
    scales = (10.0**decimals for decimals in range(MOST_DECIMALS + 1))
    scale = next((s for s in scales if _in_steps(numbers[:FIRST_ROWS], s) is not None), None)
    if scale is None or (high - low) * scale > STEPS_PER_ROW * len(numbers):
        return None
    first_step = np.rint(low * scale)
    missing = int(np.rint(high * scale) - first_step) + 1
    places, in_use = np.empty(len(numbers), np.intp), np.zeros(missing + 1, bool)
    for start in range(0, len(numbers), ROWS):
        rows = slice(start, start + ROWS)
        if (steps := _in_steps(numbers[rows], scale)) is None:
            return None
        steps -= first_step
        places[rows] = np.fmin(steps, missing, out=steps)  # which replaces NaN
        in_use[places[rows]] = True
    used = np.flatnonzero(in_use[:missing])
    positions = np.empty(missing + 1, np.min_scalar_type(len(used)))
    positions[used], positions[missing] = np.arange(len(used)), len(used)
    return (used + first_step) / scale, positions.take(places)


def _in_steps(numbers: Array, scale: float) -> Array | None:
    """Return the numbers times the scale, or None unless dividing gives each back exactly."""
    steps: Array = np.rint(numbers * scale)
    return steps if ((steps / scale == numbers) | np.isnan(numbers)).all() else None
