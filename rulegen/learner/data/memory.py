"""Histograms of a table in memory, counted with NumPy.

A large node is counted alone, and its histogram is cached. Small nodes are counted many at a time,
because the overhead of each NumPy call would dominate.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np

from rulegen.cores import across_cores
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import (
    MOST_BINS,
    Bins,
    HistogramCells,
    Histograms,
    ValueCounts,
    ValueQuery,
)
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.data.subtraction import KeptHistograms
from rulegen.learner.objectives import objective_for
from rulegen.scoring.matches import passing
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response

BLOCK = 130_000  # cells counted by one call: few enough to stay in the processor's cache
LARGE = 100_000  # cells in a node that is counted alone
LONG = 20_000  # rows in a node that is counted a pack of columns at a time
PACK = 10_000  # the size of a joint histogram, at most: less than the rows that fill it
REUSED_BYTES = 30 * 2**20  # the allocator ignores a block of 32 MB or more


class NodeRows:
    """Finds a node's rows by filtering those of its nearest cached ancestor."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.of_root: dict[GrowingNode, Array] = {}  # roots that hold only some of the table
        self._known: dict[GrowingNode, Array] = {}

    @cached_property
    def _all_rows(self) -> Array:
        return np.arange(len(self.table))

    def __call__(self, node: GrowingNode) -> Array:
        trail = []
        while node not in self._known and node.parent and node.test:
            trail.append((node, node.test))
            node = node.parent
        if node not in self._known:
            self._known[node] = self.of_root.get(node, self._all_rows)
        rows = self._known[node]
        for node, test in reversed(trail):
            rows = self._known[node] = passing(self.table.feature, [test], rows)
        return rows

    def remember_only(self, nodes: Sequence[GrowingNode], rows_each: int) -> None:
        self._known = dict(zip(nodes, across_cores(self, nodes, rows_each)))

    def forget_if_many(self) -> None:
        if len(self._known) > 100_000:
            self._known.clear()


class MemoryHistograms:
    def __init__(self, table: Table, binned: bool = False) -> None:
        self.table, self.response, self._rows = table, table.response, NodeRows(table)
        response, self.constraints = self.response, table.constraints
        _reuse_freed_memory()
        self.objective = objective_for(response.outcome, self._whole(), response.fixed_point[1])
        columns = across_cores(partial(self._binned, binned=binned), table.features, len(table))
        self.bins: Sequence[Bins] = [bins for bins, _ in columns]
        self._codes = [codes for _, codes in columns]  # for each column, the bin of each row
        self._kept = KeptHistograms(self.bins, self.objective, LARGE)
        self._sizes = self._kept.sizes

    def _whole(self) -> Array:
        return self.response.sums()

    def _binned(self, feature: Feature, binned: bool) -> tuple[Bins, Array]:
        return _binned(feature, binned, self.response.amounts.count)

    def root(self, rows: Array) -> GrowingNode:
        """Make a root that holds only these rows, for learners that resample."""
        root = GrowingNode(None, None, self.response.sums(rows))
        self._rows.of_root[root] = rows
        return root

    def histograms(self, nodes: Sequence[GrowingNode]) -> Iterator[Histograms]:
        # The next question is nearly always about these nodes or their children.
        self._rows.remember_only(nodes, sum(map(self._kept.rows, nodes)) // len(nodes))
        for node in self._kept.to_count(nodes):
            self._kept[node] = self._dense_histogram(node)
        return self._kept.in_batches(nodes, self._count_small)

    def _dense_histogram(self, node: GrowingNode) -> Array:
        """Count one node's dense histogram, in the shape that `KeptHistograms` stores."""
        rows = self._rows(node)
        if len(rows) >= LONG:
            return self._count_long(rows)
        labels = self.response.labels.take(rows).astype(np.intp)

        def count(group: slice) -> Array:
            width = int(self._sizes[group].sum())
            keys = self._places(rows, group)
            keys += labels * width
            return self.response.add_up(keys, self.response.slots * width, rows).reshape(-1, width)

        _ = self._matrix  # made here, or else each thread would make its own
        return np.hstack(across_cores(count, self._groups(len(rows)), BLOCK))

    @cached_property
    def _matrix(self) -> Array:
        return self._stacked_codes()

    def _stacked_codes(self) -> Array:
        """Return the bin codes as one array, so that one call reads many columns."""
        return np.array(self._codes)

    def _places(self, rows: Array, group: slice) -> Array:
        """Return each row's index among a group's bins laid end to end, shape (columns, rows)."""
        starts = self._kept.starts[group]
        places: Array = self._matrix[group].take(rows, axis=1).astype(np.intp)
        places += (starts - starts[0])[:, None]
        return places

    def _groups(self, rows: int) -> list[slice]:
        """Divide the columns into groups that each have about `BLOCK` values in so many rows."""
        step = max(1, BLOCK // max(rows, 1))
        return [slice(first, first + step) for first in range(0, len(self.bins), step)]

    @cached_property
    def _packs(self) -> list[tuple[list[int], Array]]:
        return self._packed_codes()

    def _packed_codes(self) -> list[tuple[list[int], Array]]:
        """Combine the class and a few columns into one key per row, so that one pass counts them
        all.

        Each pack is the shape of its joint histogram, and the keys.
        """
        classes = self.response.slots
        groups: list[list[int]] = []
        for j, size in enumerate(self._sizes):
            if groups and classes * self._sizes[groups[-1]].prod() * size <= PACK:
                groups[-1].append(j)
            else:
                groups.append([j])

        def pack(group: list[int]) -> tuple[list[int], Array]:
            shape = [classes, *self._sizes[group].tolist()]
            keys = self.response.labels.astype(np.min_scalar_type(math.prod(shape)))
            for j, size in zip(group, shape[1:]):
                keys *= size
                keys += self._codes[j]
            return shape, keys

        return across_cores(pack, groups, len(self.table))

    def _count_long(self, rows: Array) -> Array:
        """Count the joint histogram of each pack, and sum it down to each column's."""
        blocks = [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]
        terms = [
            [t if t is None else t.take(b) for b in blocks] for t in self.response.fixed_point[0]
        ]

        def count(pack: tuple[list[int], Array]) -> Array:
            shape, keys = pack
            joint = np.zeros((len(terms), math.prod(shape)), dtype=np.int64)
            for j, block in enumerate(blocks):
                block_keys = keys.take(block).astype(np.intp)
                for total, term in zip(joint, terms):
                    counts = np.bincount(block_keys, term[j], len(total))
                    total += counts.astype(np.int64, copy=False)
            # A column's histogram is the joint one summed over the other columns.
            joint, axes = joint.reshape(-1, *shape[1:]), range(len(shape))
            return np.hstack([np.einsum(joint, axes, (0, j)) for j in axes[1:]])

        return np.hstack(across_cores(count, self._packs, len(rows)))

    def _count_small(self, nodes: Sequence[GrowingNode]) -> list[HistogramCells]:
        """Count all these nodes together, for a group of columns at a time."""
        parts = [self._rows(node) for node in nodes]
        rows = np.concatenate(parts)
        groups = self._groups(len(rows))
        # A cell's key is its node times `width`, plus its place among the bins of the group.
        width = int(max(self._sizes[group].sum() for group in groups))
        node_key = np.repeat(np.arange(len(parts)) * width, [len(part) for part in parts])

        def count(group: slice) -> HistogramCells:
            sizes = self._sizes[group]
            starts = np.cumsum(sizes) - sizes
            keys = self._places(rows, group)
            keys += node_key
            filled, sums = _sums_by_key(keys, width * len(parts), self.response, rows)
            node = filled // width
            place = filled - node * width
            column = np.repeat(np.arange(len(sizes)), sizes).take(place)
            return HistogramCells(node, column + group.start, place - starts.take(column), sums)

        return list(map(count, groups))

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        sums = [self.response.sums(self._rows(node)) for node in nodes]
        self._rows.remember_only([], 0)
        return sums

    def value_counts(self, queries: Sequence[ValueQuery]) -> list[ValueCounts]:
        counts = [self._value_counts(query) for query in queries]
        self._rows.forget_if_many()
        return counts

    def _value_counts(self, query: ValueQuery) -> ValueCounts:
        feature, rows = self.table.feature[query.column], self._rows(query.node)
        codes, missing = feature.codes.take(rows), len(feature.values)
        if query.low is not None:
            low, high = feature.values.searchsorted([query.low, query.high]).tolist()
            inside = np.flatnonzero((codes >= low) & (codes <= high))
            rows, codes = rows[inside], codes[inside]
        present, sums = _sums_by_key(codes.astype(np.intp), missing + 1, self.response, rows)
        values = feature.values[present[present < missing]].tolist()
        return ValueCounts([*values, None] if missing in present else values, sums)


@cache
def _reuse_freed_memory() -> None:
    """Spare the search a page fault for every page of its many short-lived arrays.

    The C allocator on Linux hands freed memory back to the system, except for up to twice the
    largest block that was ever freed. This block is never written to, so it takes no memory.
    """
    np.empty(REUSED_BYTES, np.uint8)


def _sums_by_key(keys: Array, size: int, response: Response, rows: Array) -> tuple[Array, Array]:
    """Return the keys that occur, and their sums. Rows run along the last axis of `keys`."""
    classes, labels = response.slots, response.labels.take(rows).astype(np.intp)
    if size * classes <= 16 * keys.size:  # counting into every place is cheaper than sorting
        sums = response.add_up(keys + labels * size, classes * size, rows).reshape(-1, size)
        present = np.flatnonzero(sums[:classes].any(axis=0))
        return present, sums.take(present, axis=1)
    present, place = np.unique(keys, return_inverse=True)
    sums = response.add_up(place + labels * len(present), classes * len(present), rows)
    return present, sums.reshape(-1, len(present))


def _binned(feature: Feature, binned: bool, counts: Array | None) -> tuple[Bins, Array]:
    """Return a column's bins, at quantiles if it has many values, and the bin of each row."""
    values = feature.values
    if feature.column.order:
        bins = Bins.of_values(feature.column, values)
        place = np.append(np.argsort(bins.low), len(values)).astype(feature.codes.dtype)
        return bins, place.take(feature.codes)
    if not (binned and feature.column.is_ordered and len(values) > MOST_BINS):
        return Bins(feature.column, values, values), feature.codes
    codes = feature.codes.astype(np.intp)  # once, as counting and looking up would each do it
    seen = np.bincount(codes, counts)[: len(values)].cumsum(dtype=np.int64)
    # Each bin ends with the last value that stays within its share of the rows.
    ends = seen.searchsorted(np.arange(MOST_BINS + 1) * seen[-1] // MOST_BINS, side="right")
    edges = np.concatenate([[0], ends, [len(values) + 1]])  # the missing rows come last
    lengths = edges[1:] - edges[:-1]
    first, lengths = edges[:-1][lengths > 0], lengths[lengths > 0]
    bin_of_value = np.arange(len(first), dtype=np.uint8).repeat(lengths)
    return Bins(feature.column, values[first[:-1]], values[first[1:] - 1]), bin_of_value.take(codes)
