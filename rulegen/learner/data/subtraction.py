"""The histograms of large nodes, kept so that the larger of two children need not be counted."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import Bins, HistogramCells, Histograms, batches
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective

MOST_BYTES = 64 * 2**20  # of those from earlier levels


class KeptHistograms:
    """Each is (sums, places), where the places are the bins of all columns side by side."""

    def __init__(self, bins: Sequence[Bins], objective: Objective, large: int) -> None:
        """A large node has at least `large` cells of the table."""
        self.bins, self.objective, self.large = bins, objective, large
        self.sizes = np.array([len(own) + 1 for own in bins], dtype=np.intp)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.shape = len(objective.whole), int(self.sizes.sum())
        self._kept: dict[GrowingNode, Array] = {}
        self._of_whole: Array | None = None  # which several roots may stand for

    def __setitem__(self, node: GrowingNode, histogram: Array) -> None:
        self._kept[node] = histogram
        if node.sums is self.objective.whole:
            self._of_whole = histogram

    def rows(self, node: GrowingNode) -> int:
        return int(self.objective.rows(node.sums))

    def is_large(self, node: GrowingNode) -> bool:
        """Whether its histogram is smaller than its part of the table, and so worth keeping."""
        return self.rows(node) * len(self.bins) >= max(
            self.large, 2 * self.shape[0] * self.shape[1]
        )

    def has(self, node: GrowingNode) -> bool:
        """Or will have, once those of `to_count` are given."""
        return node in self._kept or self.is_large(node)

    def to_count(self, level: Sequence[GrowingNode]) -> list[GrowingNode]:
        """The nodes whose histograms must be given before this level's large ones are asked for."""
        parents = {node.parent for node in level}
        spare = [node for node in self._kept if node not in parents]
        for node in sorted(spare, key=self.rows, reverse=True)[self._room() :]:
            del self._kept[node]
        for node in level:
            if node.sums is self.objective.whole and self._of_whole is not None:
                self._kept[node] = self._of_whole
        wanted = (node for node in level if self.is_large(node) and node not in self._kept)
        counted = dict.fromkeys(self._smaller_sibling(node) or node for node in wanted)
        return [node for node in counted if node not in self._kept]

    def _room(self) -> int:
        return MOST_BYTES // (8 * self.shape[0] * self.shape[1])

    def _smaller_sibling(self, node: GrowingNode) -> GrowingNode | None:
        """If the node's histogram is what that one leaves of their parent's."""
        if not node.parent or node.parent not in self._kept:
            return None
        split = next((own for own in node.parent.splits if node in own), [])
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
        """`count` gives the cells of the nodes that it does not have."""
        for batch in batches(level, self.bins, self.objective):
            known = np.array(list(map(self.has, batch)))
            small, parts = np.flatnonzero(~known), []
            if len(small):
                found = count([batch[j] for j in small.tolist()])
                parts = [own._replace(node=small.take(own.node)) for own in found]
            parts += [self._cells(batch[j], j) for j in np.flatnonzero(known).tolist()]
            whole = parts[0] if len(parts) == 1 else (np.hstack(own) for own in zip(*parts))
            yield Histograms(batch, *whole)

    def _cells(self, node: GrowingNode, position: int) -> HistogramCells:
        histogram = self.histogram(node)
        filled = np.flatnonzero(histogram.any(axis=0))
        column = np.repeat(np.arange(len(self.sizes)), self.sizes).take(filled)
        sums = histogram.take(filled, axis=1)
        return HistogramCells(
            np.full(len(filled), position), column, filled - self.starts[column], sums
        )
