"""Histogram subtraction: a large node's histogram is its parent's less its smaller sibling's."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import (
    Bins,
    HistogramCells,
    HistogramRuns,
    Histograms,
    batches,
    lengths_of,
)
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective

MOST_BYTES = 64 * 2**20  # of those from earlier levels
BYTES_PER_VALUE = 4  # a cached histogram may take this much for each row and column of its node


class KeptHistograms:
    """A cache of dense histograms, each of shape (sums, the bins of all columns end to end)."""

    def __init__(self, bins: Sequence[Bins], objective: Objective, large: int) -> None:
        """A node is cached only if its rows times the columns come to at least `large`."""
        self.bins, self.objective = bins, objective
        self.sizes = np.array([len(column) + 1 for column in bins], dtype=np.intp)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.shape = len(objective.whole), int(self.sizes.sum())
        self._ordered = np.array([column.ordered for column in bins], dtype=bool)
        self._only_counts = len(objective.steps) == 1
        usual_bytes = (2 if self._only_counts else 8) * math.prod(self.shape)
        self._large = max(large, usual_bytes // BYTES_PER_VALUE)
        self._kept: dict[GrowingNode, Array] = {}
        self._of_whole: Array | None = None  # which several roots may stand for

    def __setitem__(self, node: GrowingNode, histogram: Array) -> None:
        if self._only_counts:
            # Unweighted counts fit a narrow type, which is faster to store and subtract. It is
            # signed, so that a change to a database's table still shows as a negative count.
            histogram = histogram.astype(np.min_scalar_type(-1 - int(histogram.max(initial=0))))
        self._kept[node] = histogram
        if node.sums is self.objective.whole:
            self._of_whole = histogram

    def rows(self, node: GrowingNode) -> int:
        return int(self.objective.rows(node.sums))

    def is_large(self, node: GrowingNode) -> bool:
        """Check that a node's histogram is small beside its rows, and so worth caching."""
        return self.rows(node) * len(self.bins) >= self._large

    def has(self, node: GrowingNode) -> bool:
        """Check that a node is cached, or can be derived once those of `to_count` are stored."""
        return node in self._kept or self.is_large(node)

    def to_count(self, level: Sequence[GrowingNode]) -> list[GrowingNode]:
        """Evict old histograms, and return the nodes that the caller must count and store."""
        parents = {node.parent for node in level}
        spare = [node for node in self._kept if node not in parents]
        for node in sorted(spare, key=self.rows, reverse=True)[self._capacity() :]:
            del self._kept[node]
        for node in level:
            if node.sums is self.objective.whole and self._of_whole is not None:
                self._kept[node] = self._of_whole
        wanted = (node for node in level if self.is_large(node) and node not in self._kept)
        counted = dict.fromkeys(self._smaller_sibling(node) or node for node in wanted)
        return [node for node in counted if node not in self._kept]

    def _capacity(self) -> int:
        return MOST_BYTES // (8 * math.prod(self.shape))

    def _smaller_sibling(self, node: GrowingNode) -> GrowingNode | None:
        """Return the sibling to subtract from the cached parent, if this is the larger child."""
        if not node.parent or node.parent not in self._kept:
            return None
        split = next((children for children in node.parent.splits if node in children), [])
        if len(split) != 2 or node is not max(split, key=self.rows):
            return None
        return split[1 - split.index(node)]

    def histogram(self, node: GrowingNode) -> Array:
        if node not in self._kept:
            sibling = self._smaller_sibling(node)
            assert node.parent and sibling
            self._kept[node] = self._kept[node.parent] - self._kept[sibling]
        return self._kept[node]

    def in_batches(
        self,
        level: Sequence[GrowingNode],
        count: Callable[[list[GrowingNode]], list[HistogramCells]],
    ) -> Iterator[Histograms]:
        """Yield a level's histograms. `count` is called for the nodes that are not cached."""
        for batch in batches(level, self.sizes, self.objective):
            known = np.array(list(map(self.has, batch)))
            small, parts = np.flatnonzero(~known), []
            if len(small):
                counted = count([batch[j] for j in small.tolist()])
                parts = [part.in_runs(small, len(self.bins)) for part in counted]
            parts += [self._runs(batch[j], j) for j in np.flatnonzero(known).tolist()]
            runs = parts[0] if len(parts) == 1 else HistogramRuns(*map(np.hstack, zip(*parts)))
            yield Histograms(batch, *runs, self._ordered, self.sizes - 1)

    def _runs(self, node: GrowingNode, position: int) -> HistogramRuns:
        histogram, columns = self.histogram(node), np.arange(len(self.bins))
        filled = np.flatnonzero(histogram.any(axis=0))
        return HistogramRuns(
            np.full(len(columns), position),
            columns,
            lengths_of(filled.searchsorted(self.starts), len(filled)),
            self._bin_in_column.take(filled),
            histogram.take(filled, axis=1).astype(np.int64, copy=False),
        )

    @cached_property
    def _bin_in_column(self) -> Array:
        bins: Array = np.arange(self.shape[1]) - self.starts.repeat(self.sizes)
        return bins.astype(np.min_scalar_type(self.sizes.max()))
