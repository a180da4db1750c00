"""The best split that each column offers each node of a level."""

from collections.abc import Sequence

import numpy as np

from rulegen.learner.data.histograms import Bins, Histograms
from rulegen.learner.data.nodes import Split
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.splits import (
    BinnedCut,
    GroupSplits,
    Splits,
    ThresholdSplits,
    ValueSplits,
)


class SplitCandidates:
    """Arrays of shape (nodes, columns). Gain and split entropy are totals, not means per row."""

    def __init__(self, histograms: Histograms, bins: Sequence[Bins], search: SplitSearch) -> None:
        self.nodes, self.search = histograms.nodes, search
        self.totals = np.array([node.sums for node in self.nodes]).T  # (sums, nodes)
        self.size = search.objective.size(self.totals)  # (nodes,)
        self.bit = search.objective.bit(self.totals)  # (nodes,), the gain that is one bit
        self.ordered = np.array([column.ordered for column in bins])  # (columns,)
        self.values = sizes = np.array([len(column.low) for column in bins])  # (columns,)

        shape = len(self.nodes), len(bins)  # of all that follow
        self.gain = np.full(shape, -np.inf)  # which it stays where a column cannot split
        self.split_entropy, self.tried = np.zeros(shape), np.ones(shape)
        pair = histograms.node * len(bins) + histograms.column
        self.filled_bins = np.bincount(pair, minlength=self.gain.size).reshape(shape)
        self._run = np.zeros(shape, dtype=np.intp)
        self._splits: dict[bool, Splits] = {}  # by whether the column is ordered

        varies = self.filled_bins.take(pair) > 1
        ordered = self.ordered.take(histograms.column)
        present = histograms.bin < sizes.take(histograms.column)
        if len(cells := np.flatnonzero(varies & ordered & present)):
            self._splits[True] = ThresholdSplits(histograms, cells, bins, search)
        if len(cells := np.flatnonzero(varies & ~ordered)):
            kind = GroupSplits if search.two_groups else ValueSplits
            self._splits[False] = kind(histograms, cells, bins, search)

        before = search.impurity(self.totals)
        for splits in self._splits.values():
            at = splits.node, splits.column
            self.gain[at] = before[splits.node] - splits.impurity
            self.split_entropy[at], self.tried[at] = splits.split_entropy, splits.tried
            self._run[at] = np.arange(len(splits.node))

    def split(self, node: int, column: int) -> Split | BinnedCut:
        return self._splits[bool(self.ordered[column])].split(self._run[node, column])
