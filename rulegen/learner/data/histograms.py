"""The questions that growing asks of a table. NumPy or a database answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode, sums_of
from rulegen.learner.objectives.base import Objective
from rulegen.model.columns.column import Column
from rulegen.model.rules.constraints import Constraints

# Where an ordered column is binned, the value with `seen` of its `present` rows at or below it
# goes to bin ceil(seen * MOST_BINS / present). With the bin for missing rows, a code fits a byte.
MOST_BINS = 255
# Sums in one batch of histograms, which then stays near the processor's cache.
BATCH = 500_000


@dataclass(frozen=True, eq=False)
class Bins:
    """A column's bins in order, by their ends. The missing rows are one more, after the last."""

    column: Column
    low: Array
    high: Array

    def __len__(self) -> int:
        return len(self.low)

    @classmethod
    def of_values(cls, column: Column, values: Array) -> "Bins":
        """Make one bin for each value, in the column's declared order if it has one."""
        if column.order:
            values = np.array(column.arranged(values.tolist()), dtype=object)
        return cls(column, values, values)

    @cached_property
    def ordered(self) -> bool:
        return self.column.is_ordered or bool(self.column.order)

    @property
    def exact(self) -> bool:
        """Whether each bin is one value."""
        return self.low is self.high


@dataclass(frozen=True)
class Histograms:
    """For some nodes and every column, the bins that hold rows. Each such bin is a cell.

    The cells of one node and column stand together, in bin order, and are called a run.
    """

    nodes: Sequence[GrowingNode]
    node: Array  # (runs,), a position in `nodes`
    column: Array  # (runs,)
    lengths: Array  # (runs,)
    bin: Array  # (cells,)
    sums: Array  # (sums, cells)
    ordered: Array  # (columns,), whether the bins have an order
    missing_bin: Array  # (columns,), which is also the number of other bins

    @cached_property
    def starts(self) -> Array:
        """The first cell of each run."""
        starts: Array = self.lengths.cumsum() - self.lengths
        return starts


class HistogramRuns(NamedTuple):
    """Some of the runs of `Histograms`."""

    node: Array
    column: Array
    lengths: Array
    bin: Array
    sums: Array


class HistogramCells(NamedTuple):
    """Cells as they are counted, each with its node and column."""

    node: Array
    column: Array
    bin: Array
    sums: Array

    def in_runs(self, positions: Array, columns: int) -> HistogramRuns:
        """Group the cells into runs. `positions` has the place of each node in its batch."""
        starts = starts_of(self.node * columns + self.column)
        node, column = positions.take(self.node.take(starts)), self.column.take(starts)
        return HistogramRuns(node, column, lengths_of(starts, len(self.bin)), self.bin, self.sums)


@dataclass(frozen=True)
class ValueQuery:
    """A request for the sums of each value of a column at a node, from `low` to `high` if given."""

    node: GrowingNode
    column: str
    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class ValueCounts:
    values: list[Any]  # sorted, with None last for the missing rows
    sums: Array  # (sums, values)


class HistogramSource(Protocol):
    objective: Objective
    constraints: Constraints
    bins: Sequence[Bins]  # for each column

    def histograms(self, nodes: Sequence[GrowingNode]) -> Iterator[Histograms]:
        """Yield the histograms of one level of a tree, in `batches`."""

    def value_counts(self, queries: Sequence[ValueQuery]) -> list[ValueCounts]: ...

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        """Count the rows that pass each node's path afresh, ignoring the node's stored `sums`."""


def starts_of(run: Array) -> Array:
    """Return the index at which each stretch of equal numbers begins."""
    return np.flatnonzero(np.concatenate([[True], run[1:] != run[:-1]]))


def lengths_of(starts: Array, end: int) -> Array:
    """Return the length of each stretch, given where each begins and where the last ends."""
    lengths: Array = np.concatenate([starts[1:], [end]]) - starts
    return lengths


def batches(
    nodes: Sequence[GrowingNode], sizes: Array, objective: Objective
) -> Iterator[Sequence[GrowingNode]]:
    """Divide the nodes into batches whose histograms hold about `BATCH` sums at most.

    `sizes` has the number of bins of each column.
    """
    most_cells = np.minimum(sizes.sum(), objective.rows(sums_of(nodes)) * len(sizes))
    start = size = 0
    for end, cells in enumerate(most_cells.tolist(), 1):
        size += cells * len(objective.whole)
        if size > BATCH or end == len(nodes):
            yield nodes[start:end]
            start, size = end, 0
