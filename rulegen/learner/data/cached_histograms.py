"""Histograms of rows that stay in memory. Each node's rows and sums are kept, by its path."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import Bins, ValueCounts, ValueQuery
from rulegen.learner.data.memory import MemoryHistograms, NodeRows
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.data.recent import Recent
from rulegen.model.predicates.regions import When
from rulegen.scoring.matches import Features, passing
from rulegen.table.features import Feature, Table

ROW_BYTES = 96 * 2**20
SUM_BYTES = 32 * 2**20
ENTRY_BYTES = 500  # about what a key and an array's header take


def _bytes_of(array: Array) -> int:
    return array.nbytes + ENTRY_BYTES


class NodeCache:
    """What is known about the nodes of any tree on one set of rows."""

    def __init__(self, features: Features, size: int) -> None:
        self._features, self._size = features, size
        self._rows = Recent[Array](ROW_BYTES, _bytes_of)
        self.sums = Recent[Array](SUM_BYTES, _bytes_of)
        self.value_counts = Recent[ValueCounts](SUM_BYTES, lambda each: 4 * _bytes_of(each.sums))
        self.bins: dict[tuple[str, bool], tuple[Bins, Array]] = {}
        self.layouts = Recent[Any](6)  # the codes of some columns, arranged for quick counting

    @cached_property
    def _all_rows(self) -> Array:
        return np.arange(self._size)

    def rows(self, path: When) -> Array:
        """Return the rows that pass these tests, by filtering those of the nearest known node."""
        depth, rows = len(path), None
        while depth and (rows := self._rows.find(path[:depth])) is None:
            depth -= 1
        for j in range(depth, len(path)):
            if rows is None:
                rows = np.flatnonzero(self._features[path[j].column].passes(path[j]))
            else:
                rows = passing(self._features, [path[j]], rows)
            self._rows.store(path[: j + 1], rows)
        return self._all_rows if rows is None else rows


class CachedNodeRows(NodeRows):
    def __init__(self, table: Table, cache: NodeCache) -> None:
        super().__init__(table)
        self._cache = cache

    def __call__(self, node: GrowingNode) -> Array:
        assert not self.of_root, "a resampled root is not known by its path"
        return self._cache.rows(tuple(node.path()))

    def remember_only(self, nodes: Sequence[GrowingNode], rows_each: int) -> None:
        """Do nothing, as the cache drops what has not been used for longest."""


class CachedHistograms(MemoryHistograms):
    """It is cheap to make, as all that takes time is in the cache."""

    def __init__(self, table: Table, binned: bool, cache: NodeCache) -> None:
        self._cache = cache
        self._layout = binned, tuple(table.feature)
        super().__init__(table, binned)
        self._rows = CachedNodeRows(table, cache)

    def _whole(self) -> Array:
        return self._cache.sums.get((), super()._whole).copy()

    def _binned(self, feature: Feature, binned: bool) -> tuple[Bins, Array]:
        if (key := (feature.column.name, binned)) not in self._cache.bins:
            self._cache.bins[key] = super()._binned(feature, binned)
        bins, codes = self._cache.bins[key]
        return Bins(feature.column, bins.low, bins.high), codes

    def _stacked_codes(self) -> Array:
        codes: Array = self._cache.layouts.get(("matrix", self._layout), super()._stacked_codes)
        return codes

    def _packed_codes(self) -> list[tuple[list[int], Array]]:
        return list(self._cache.layouts.get(("packs", self._layout), super()._packed_codes))

    def _dense_histogram(self, node: GrowingNode) -> Array:
        key = self._layout, tuple(node.path())
        return self._cache.sums.get(key, partial(super()._dense_histogram, node))

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        def count(path: When) -> Array:
            return self.response.sums(self._cache.rows(path))

        paths = (tuple(node.path()) for node in nodes)
        return [self._cache.sums.get(path, partial(count, path)).copy() for path in paths]

    def _value_counts(self, query: ValueQuery) -> ValueCounts:
        key = tuple(query.node.path()), query.column, query.low, query.high
        return self._cache.value_counts.get(key, partial(super()._value_counts, query))

    def prepare(self) -> None:
        """Arrange the codes and count the root now, so that the first question does not have to."""
        if self.bins:
            _ = self._matrix
            list(self.histograms([GrowingNode(None, None, self.objective.whole)]))
