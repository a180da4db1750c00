"""How mixed a set of rows is, times its size. Classes run along the first axis."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rulegen.data.raw import Array

Impurity = Callable[[Array], Any]


def xlogx(counts: Any) -> Any:
    return counts * np.log2(np.maximum(counts, 1.0))


def entropy(counts: Array) -> Any:
    return xlogx(counts.sum(axis=0)) - xlogx(counts).sum(axis=0)


def gini(counts: Array) -> Any:
    rows = counts.sum(axis=0)
    return rows - (counts * counts.astype(float)).sum(axis=0) / np.maximum(rows, 1)


def errors(counts: Array) -> Any:
    return counts.sum(axis=0) - counts.max(axis=0)


def pessimistic(counts: Array) -> float:
    """C4.5's estimate of a leaf's errors on new rows, at confidence 0.25."""
    each = counts.tolist()
    rows: int = sum(each)
    wrong = rows - max(each) + 0.5
    if wrong < 1:
        return float(rows * (1 - 0.25 ** (1 / rows)))
    if wrong >= rows:
        return rows
    z = 0.67449
    spread = z * math.sqrt(wrong * (rows - wrong) / rows + z * z / 4)
    return float(rows * (wrong + z * z / 2 + spread) / (rows + z * z))
