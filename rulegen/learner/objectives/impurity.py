"""Measures of impurity, as totals over the rows. Classes run along the first axis of `counts`."""

from functools import cache
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.outcomes.significance import wilson_interval

# C4.5's default, and the normal deviate that goes with it.
CONFIDENCE, Z = 0.25, 0.67449
TINY = 1e-100  # stands in for 0 under a logarithm or a division
MOST_BITS = 21  # of a count whose logarithm is kept in a table


def _direct_xlogx(counts: Any) -> Any:
    return counts * np.log2(np.maximum(counts, TINY))


@cache
def _xlogx_table(bits: int) -> Any:
    return _direct_xlogx(np.arange(2**bits))


def xlogx(counts: Any) -> Any:
    """Return x log2 x. Large integer arrays use a table, which is as exact and much faster."""
    many = isinstance(counts, np.ndarray) and counts.dtype == np.int64 and counts.size > 1000
    if many and (bits := int(counts.max()).bit_length()) <= MOST_BITS and 2**bits < 8 * counts.size:
        return _xlogx_table(bits).take(counts, mode="clip")
    return _direct_xlogx(counts)


def entropy(counts: Array) -> Any:
    """Return the entropy in bits, times the number of rows."""
    return xlogx(counts.sum(axis=0)) - xlogx(counts).sum(axis=0)


def gini(counts: Array) -> Any:
    rows = counts.sum(axis=0)
    return rows - (counts * counts.astype(float)).sum(axis=0) / np.maximum(rows, TINY)


def errors(counts: Array) -> Any:
    return counts.sum(axis=0) - counts.max(axis=0)


def pessimistic_errors(wrong: float, rows: float) -> float:
    """Return C4.5's estimate of a leaf's errors on new rows: an upper confidence limit."""
    if wrong < 1 - 1e-9:  # interpolate between no error and one
        none = float(rows * (1 - CONFIDENCE ** (1 / rows)))
        return none + wrong * (pessimistic_errors(1, rows) - none) if wrong > 0 else none
    if wrong + 0.5 >= rows:
        return rows
    return rows * wilson_interval(wrong + 0.5, rows, Z)[1]
