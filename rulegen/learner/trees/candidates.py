"""The best split that each column offers each node of a level."""

from collections.abc import Sequence

import numpy as np

from rulegen.learner.data.histograms import Bins, Histograms
from rulegen.learner.data.nodes import Split, sums_of
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.splits import (
    BinnedCut,
    GroupSplits,
    Runs,
    Splits,
    ThresholdSplits,
    ValueSplits,
)


class SplitCandidates:
    """Arrays of shape (nodes, columns). Gain and split entropy are totals, not means per row."""

    def __init__(self, histograms: Histograms, bins: Sequence[Bins], search: SplitSearch) -> None:
        self.nodes, self.search = histograms.nodes, search
        self.totals = sums_of(self.nodes)  # (sums, nodes)
        self.size = search.objective.size(self.totals)  # (nodes,)
        self.bit = search.objective.bit(self.totals)  # (nodes,), the gain that is one bit
        self.ordered, self.values = histograms.ordered, histograms.missing_bin  # (columns,)

        shape = len(self.nodes), len(bins)  # of all that follow
        self.gain = np.full(shape, -np.inf)  # which it stays where a column cannot split
        self.split_entropy, self.tried = np.zeros(shape), np.ones(shape)
        self.filled_bins, self._run = np.zeros(shape, dtype=np.intp), np.zeros(shape, dtype=np.intp)
        self._splits: dict[bool, Splits] = {}  # by whether the column is ordered

        column, lengths = histograms.column, histograms.lengths
        self.filled_bins[histograms.node, column] = lengths
        varies, ordered = lengths > 1, self.ordered.take(column)
        if len(runs := np.flatnonzero(varies & ordered)):
            last_bin = histograms.bin.take(histograms.starts + lengths - 1)
            has_missing = last_bin == self.values.take(column)
            present = Runs(runs, (lengths - has_missing)[runs])
            self._splits[True] = ThresholdSplits(histograms, present, self.totals, bins, search)
        if len(runs := np.flatnonzero(varies & ~ordered)):
            kind = GroupSplits if search.two_groups else ValueSplits
            nominal = Runs(runs, lengths[runs])
            self._splits[False] = kind(histograms, nominal, self.totals, bins, search)

        before = search.impurity(self.totals)
        for splits in self._splits.values():
            at = splits.node, splits.column
            self.gain[at] = before[splits.node] - splits.impurity
            self.split_entropy[at], self.tried[at] = splits.split_entropy, splits.tried
            self._run[at] = np.arange(len(splits.node))

    def split(self, node: int, column: int) -> Split | BinnedCut:
        return self._splits[bool(self.ordered[column])].split(self._run[node, column])
