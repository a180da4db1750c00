"""The questions that growing asks of a table. NumPy or a database answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode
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
        """One for each value, in the column's order if it has one."""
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

    The cells of one node and column stand together, in bin order.
    """

    nodes: Sequence[GrowingNode]
    node: Array  # (cells,), a position in `nodes`
    column: Array  # (cells,)
    bin: Array  # (cells,)
    sums: Array  # (sums, cells)


class HistogramCells(NamedTuple):
    """Some of the cells of `Histograms`."""

    node: Array
    column: Array
    bin: Array
    sums: Array


@dataclass(frozen=True)
class ValueQuery:
    """One column at one node, value by value; only `low <= x <= high` if those are given."""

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
        """For one level of a tree, in `batches`."""

    def value_counts(self, queries: Sequence[ValueQuery]) -> list[ValueCounts]: ...

    def sums(self, nodes: Sequence[GrowingNode]) -> list[Array]:
        """Of the rows that pass each node's path, whatever its own `sums` say."""


def batches(
    nodes: Sequence[GrowingNode], bins: Sequence[Bins], objective: Objective
) -> Iterator[Sequence[GrowingNode]]:
    all_bins = sum(len(own) + 1 for own in bins)
    start = size = 0
    for end, node in enumerate(nodes, 1):
        most_cells = min(all_bins, int(objective.rows(node.sums)) * len(bins))
        size += most_cells * len(node.sums)
        if size > BATCH or end == len(nodes):
            yield nodes[start:end]
            start, size = end, 0
