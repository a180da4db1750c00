"""Rules as sets of cells, and the best test of any column for some rows, all columns at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.grid import OTHERS, condition_of
from rulegen.model.predicates.conditions import Condition
from rulegen.table.features import Feature

# What is charged, as a share of a threshold's charge.
VALUE_CHARGE, BLANK_CHARGE = 0.5, 0.5


class Test(NamedTuple):
    column: int
    cells: bytes  # 1 for each that passes. The missing rows' is the last, in every column.

    @property
    def passing(self) -> Array:
        return np.frombuffer(self.cells, dtype=bool)


Alert = tuple[Test, ...]  # at most one for each column


class BinGrid:
    def __init__(self, features: Sequence[Feature], directions: Mapping[str, int]) -> None:
        self.features, sizes = features, np.array([len(own.values) for own in features])
        self.names = [own.column.name for own in features]
        self.width = width = int(sizes.max()) + 1
        codes = [np.where(f.codes == len(f.values), width - 1, f.codes) for f in features]
        self._codes = np.array(codes, dtype=np.min_scalar_type(width))
        starts = np.arange(len(features)) * width
        self._places = (self._codes.T + starts).astype(
            np.min_scalar_type(width * len(features)), order="C"
        )
        self.real = np.arange(width) < sizes[:, None]
        self.ordered = np.array([f.column.is_ordered or bool(f.column.order) for f in features])
        self.signs = np.array([directions.get(own.column.name, 0) for own in features])
        self._has_blanks = (self._codes == width - 1).any(axis=1)
        self._nameable = self.real.copy()
        for j, own in enumerate(features):
            self._nameable[j, : len(own.values)] = [
                value != OTHERS for value in own.values.tolist()
            ]
        self._nameable[:, -1] = self._has_blanks
        self._rows, self.size = cache(self._rows_of), cache(self._size)

    def _rows_of(self, test: Test) -> Array:
        return np.packbits(test.passing.take(self._codes[test.column]))

    def rows(self, tests: Iterable[Test]) -> Array:
        """A mask of those that pass them all."""
        bits = np.bitwise_and.reduce(
            [np.full(-(-len(self._places) // 8), 255, np.uint8), *map(self._rows, tests)]
        )
        return np.unpackbits(bits, count=len(self._places)).view(bool)

    def sums(self, rows: Array, weights: Array) -> Array:
        """(columns, cells), of these rows."""
        keys, each = self._places.take(rows, axis=0), weights.take(rows).repeat(len(self.features))
        return np.bincount(keys.ravel(), each, self.real.size).reshape(self.real.shape)

    def column_sums(self, column: int, rows: Array, weights: Array) -> Array:
        return np.bincount(self._codes[column].take(rows), weights.take(rows), self.width)

    def _size(self, test: Test) -> float:
        """What it is charged, in thresholds."""
        passing, real, nameable = test.passing, self.real[test.column], self._nameable[test.column]
        if self.ordered[test.column]:
            ends = int(np.count_nonzero(np.diff(passing[real])))
            return ends + BLANK_CHARGE * bool(passing[-1]) if ends else 1.0
        takes_others = (passing & real & ~nameable).any()
        return 1 + VALUE_CHARGE * (int(((passing ^ takes_others) & nameable).sum()) - 1)

    def best(self, profits: Array, charge: float, barred: Array) -> tuple[float, Test]:
        """The test whose cells have most profit, less its charge."""
        running = np.zeros((len(profits), self.width))
        np.cumsum(profits[:, :-1], axis=1, out=running[:, 1:])
        # A run starts and ends at edges, which are free at a column's ends.
        inner = np.roll(self.real, 1, axis=1) & self.real
        last = np.arange(self.width) == self.real.sum(axis=1)[:, None]
        starts = np.where(inner & (self.signs >= 0)[:, None], -running - charge, -np.inf)
        ends = np.where(inner & (self.signs <= 0)[:, None], running - charge, -np.inf)
        starts[:, 0], ends[last] = 0, running[last]
        runs = np.maximum.accumulate(starts, axis=1)[:, :-1] + ends[:, 1:]
        with_blanks = self._has_blanks & (profits[:, -1] > BLANK_CHARGE * charge)
        by_run = runs.max(axis=1) + with_blanks * (profits[:, -1] - BLANK_CHARGE * charge)
        worth = VALUE_CHARGE * charge
        named_in, named_out = (self._nameable & (sign * profits > worth) for sign in (1, -1))
        by_naming = ((profits - worth) * named_in).sum(axis=1) - charge + worth
        by_leaving = (
            profits.sum(axis=1) - ((profits + worth) * named_out).sum(axis=1) - charge + worth
        )
        by_blanks = np.where(self._has_blanks, profits[:, -1] - charge, -np.inf)
        ways = np.where(self.ordered, [by_run, by_blanks], [by_naming, by_leaving])
        ways[:, barred] = -np.inf
        way, j = divmod(int(ways.round(9).argmax()), len(profits))
        passing = np.zeros(self.width, dtype=bool)
        if not self.ordered[j]:
            passing = (self.real[j] | self._nameable[j]) & ~named_out[j] if way else named_in[j]
        elif way:
            passing[-1] = True
        else:
            end = int(runs[j].argmax()) + 1
            passing[int(starts[j, :end].argmax()) : end], passing[-1] = True, with_blanks[j]
        return float(ways[way, j]), Test(j, passing.tobytes())

    def neighbours(self, test: Test) -> Array:
        """(tests, cells): the same with one threshold moved, or with one value more or less."""
        passing, j = test.passing, test.column
        if not self.ordered[j]:
            toggled = passing ^ np.eye(self.width, dtype=bool)[self._nameable[j]]
            return np.asarray(toggled[~toggled[:, self.real[j]].all(axis=1)])
        size, cell = int(self.real[j].sum()), np.arange(self.width)
        inside, edges = np.flatnonzero(passing[:-1]), np.arange(1, size)[:, None]
        found = [np.zeros((0, self.width), dtype=bool)]
        if len(inside) and inside[0] > 0:
            found.append((cell >= edges[: inside[-1]]) & (cell <= inside[-1]))
        if len(inside) and inside[-1] < size - 1:
            found.append((cell >= inside[0]) & (cell < edges[inside[0] :]))
        moved: Array = np.vstack(found)
        moved[:, -1] = passing[-1]
        return moved

    def obeys(self, test: Test) -> bool:
        """Whether no row leaves it by moving in its column's direction."""
        sign, passing = self.signs[test.column], test.passing[self.real[test.column]]
        return bool((sign * np.diff(passing.astype(int)) >= 0).all())

    def is_idle(self, test: Test) -> bool:
        return bool(test.passing[self.real[test.column] | self._nameable[test.column]].all())

    def test(self, condition: Condition) -> Test:
        column = self.names.index(condition.column)
        values = self.features[column].values.tolist()
        passing = np.zeros(self.width, dtype=bool)
        passing[: len(values)], passing[-1] = list(map(condition.passes, values)), condition.missing
        return Test(column, passing.tobytes())

    def conditions(self, alert: Alert) -> Iterator[Condition]:
        for column, passing in ((test.column, test.passing) for test in alert):
            feature = self.features[column]
            yield condition_of(feature, np.append(passing[: len(feature.values)], passing[-1]))
