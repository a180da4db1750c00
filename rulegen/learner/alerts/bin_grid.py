"""Represent a test as a set of bins, and find the best test over all columns at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.binning import OTHERS, condition_of
from rulegen.model.predicates.conditions import Condition
from rulegen.table.features import Feature

# The penalties for naming one more value, and for passing blanks, as shares of a threshold's.
VALUE_PENALTY, BLANK_PENALTY = 0.5, 0.5


class Test(NamedTuple):
    column: int
    bins: bytes  # 1 for each bin that passes. The last is for missing values, in every column.

    @property
    def passing(self) -> Array:
        return np.frombuffer(self.bins, dtype=bool)


Alert = tuple[Test, ...]  # at most one for each column


class BinGrid:
    """The binned columns, padded to one width so that they form a (columns, bins) array."""

    def __init__(self, features: Sequence[Feature], directions: Mapping[str, int]) -> None:
        self.features, sizes = features, np.array([len(feature.values) for feature in features])
        self.names = [feature.column.name for feature in features]
        self.width = width = int(sizes.max()) + 1
        codes = [np.where(f.codes == len(f.values), width - 1, f.codes) for f in features]
        self._codes = np.array(codes, dtype=np.min_scalar_type(width))
        starts = np.arange(len(features)) * width
        flat_type = np.min_scalar_type(width * len(features))
        self._flat_codes = (self._codes.T + starts).astype(flat_type, order="C")
        self.is_bin = np.arange(width) < sizes[:, None]  # False for padding and for missing
        self.ordered = np.array([f.column.is_ordered or bool(f.column.order) for f in features])
        self.signs = np.array([directions.get(feature.column.name, 0) for feature in features])
        self.has_blanks = (self._codes == width - 1).any(axis=1)
        self._nameable = self.is_bin.copy()  # the bins that a condition can list: not the pool
        for j, feature in enumerate(features):
            values = feature.values.tolist()
            self._nameable[j, : len(values)] = [value != OTHERS for value in values]
        self._nameable[:, -1] = self.has_blanks
        self._rows, self.size = cache(self._rows_of), cache(self._size)
        self.is_idle = cache(self._is_idle)
        self._every_row = np.packbits(np.ones(len(self._flat_codes), dtype=bool))
        # Where a range of bins may start or end: between two bins, or at the column's own end.
        inner = np.roll(self.is_bin, 1, axis=1) & self.is_bin
        self._may_start = inner & (self.signs >= 0)[:, None]
        self._may_end = inner & (self.signs <= 0)[:, None]
        self._last = np.arange(len(features)), sizes

    def _rows_of(self, test: Test) -> Array:
        return np.packbits(test.passing.take(self._codes[test.column]))

    def rows(self, tests: Iterable[Test]) -> Array:
        """Return a mask of the rows that pass all the tests."""
        bits = reduce(np.bitwise_and, map(self._rows, tests), self._every_row)
        return np.unpackbits(bits, count=len(self._flat_codes)).view(bool)

    def sums(self, rows: Array, weights: Array) -> Array:
        """Sum the weights of these rows in each bin, giving shape (columns, bins)."""
        keys = self._flat_codes.take(rows, axis=0)
        each = weights.take(rows).repeat(len(self.features))
        return np.bincount(keys.ravel(), each, self.is_bin.size).reshape(self.is_bin.shape)

    def column_sums(self, column: int, rows: Array, weights: Array) -> Array:
        return np.bincount(self._codes[column].take(rows), weights.take(rows), self.width)

    def _size(self, test: Test) -> float:
        """Return the complexity of a test. One threshold counts as 1."""
        passing = test.passing
        is_bin, nameable = self.is_bin[test.column], self._nameable[test.column]
        if self.ordered[test.column]:
            ends = int(np.count_nonzero(np.diff(passing[is_bin])))
            return ends + BLANK_PENALTY * bool(passing[-1]) if ends else 1.0
        takes_others = (passing & is_bin & ~nameable).any()
        return 1 + VALUE_PENALTY * (int(((passing ^ takes_others) & nameable).sum()) - 1)

    def best_test(self, profits: Array, penalty: float, barred: Array) -> tuple[float, Test]:
        """Return the highest profit less penalty of any test on an unbarred column, and that test.

        An ordered column offers a range of bins (the maximum subarray) or its blanks alone. Any
        other column offers a list of values to include, or a list to exclude.
        """
        running = np.zeros((len(profits), self.width))
        np.cumsum(profits[:, :-1], axis=1, out=running[:, 1:])
        # Each end of a range is a threshold, and is penalised, unless it is the column's own end.
        starts = np.where(self._may_start, -running - penalty, -np.inf)
        ends = np.where(self._may_end, running - penalty, -np.inf)
        starts[:, 0], ends[self._last] = 0, running[self._last]
        ranges = np.maximum.accumulate(starts, axis=1)[:, :-1] + ends[:, 1:]
        with_blanks = self.has_blanks & (profits[:, -1] > BLANK_PENALTY * penalty)
        by_range = ranges.max(axis=1) + with_blanks * (profits[:, -1] - BLANK_PENALTY * penalty)
        per_value = VALUE_PENALTY * penalty
        named_in, named_out = (self._nameable & (sign * profits > per_value) for sign in (1, -1))
        by_naming = ((profits - per_value) * named_in).sum(axis=1) - penalty + per_value
        by_excluding = (
            profits.sum(axis=1)
            - ((profits + per_value) * named_out).sum(axis=1)
            - penalty
            + per_value
        )
        by_blanks = np.where(self.has_blanks, profits[:, -1] - penalty, -np.inf)
        forms = np.where(self.ordered, [by_range, by_blanks], [by_naming, by_excluding])
        forms[:, barred] = -np.inf
        form, j = divmod(int(forms.round(9).argmax()), len(profits))
        passing = np.zeros(self.width, dtype=bool)
        if not self.ordered[j]:
            passing = (self.is_bin[j] | self._nameable[j]) & ~named_out[j] if form else named_in[j]
        elif form:
            passing[-1] = True
        else:
            end = int(ranges[j].argmax()) + 1
            passing[int(starts[j, :end].argmax()) : end], passing[-1] = True, with_blanks[j]
        return float(forms[form, j]), Test(j, passing.tobytes())

    def neighbours(self, test: Test) -> Array:
        """Return the tests with one threshold moved or one value toggled, as rows of bin masks."""
        passing, j = test.passing, test.column
        if not self.ordered[j]:
            toggled = passing ^ np.eye(self.width, dtype=bool)[self._nameable[j]]
            return np.asarray(toggled[~toggled[:, self.is_bin[j]].all(axis=1)])
        size, bins = int(self.is_bin[j].sum()), np.arange(self.width)
        inside, edges = np.flatnonzero(passing[:-1]), np.arange(1, size)[:, None]
        variants = [np.zeros((0, self.width), dtype=bool)]
        if len(inside) and inside[0] > 0:
            variants.append((bins >= edges[: inside[-1]]) & (bins <= inside[-1]))
        if len(inside) and inside[-1] < size - 1:
            variants.append((bins >= inside[0]) & (bins < edges[inside[0] :]))
        moved: Array = np.vstack(variants)
        moved[:, -1] = passing[-1]
        return moved

    def simple_tests(self, column: int) -> Array:
        """Return the tests of one threshold, or of one value, as rows of bin masks."""
        is_bin, nameable, sign = self.is_bin[column], self._nameable[column], self.signs[column]
        if self.ordered[column]:
            above = (np.arange(self.width) >= np.arange(1, is_bin.sum())[:, None]) & is_bin
            sides = [above] if sign >= 0 else []
            return np.vstack([*sides, ~above & is_bin] if sign <= 0 else sides)
        one_value = np.eye(self.width, dtype=bool)[nameable]
        return np.vstack([one_value, ~one_value & (is_bin | nameable)])

    def obeys(self, test: Test) -> bool:
        """Check that a row which passes still passes when moved in its column's direction."""
        sign, passing = self.signs[test.column], test.passing[self.is_bin[test.column]]
        return bool((sign * np.diff(passing.astype(int)) >= 0).all())

    def _is_idle(self, test: Test) -> bool:
        """Check whether a test passes every row."""
        return bool(test.passing[self.is_bin[test.column] | self._nameable[test.column]].all())

    def test(self, condition: Condition) -> Test:
        """Convert a condition to the bins that pass it."""
        column = self.names.index(condition.column)
        values = self.features[column].values.tolist()
        passing = np.zeros(self.width, dtype=bool)
        passing[: len(values)], passing[-1] = list(map(condition.passes, values)), condition.missing
        return Test(column, passing.tobytes())

    def conditions(self, alert: Alert) -> Iterator[Condition]:
        for column, passing in ((test.column, test.passing) for test in alert):
            feature = self.features[column]
            yield condition_of(feature, np.append(passing[: len(feature.values)], passing[-1]))
