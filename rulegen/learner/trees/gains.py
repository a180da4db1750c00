"""What each column would gain at the nodes of an ID3 tree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import MemoryDataset, inputs_of
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, preorder
from rulegen.learner.objectives.impurity import entropy
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.splits import BinnedCut
from rulegen.learner.trees.textbook import grow_id3, id3_search
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.options import LearnOptions
from rulegen.table.features import Table


@dataclass(frozen=True)
class ColumnGain:
    column: str
    gain: float = 0.0
    split_entropy: float = 0.0
    branches: tuple[tuple[Condition, Statistics, float], ...] = ()  # each with its entropy

    @property
    def ratio(self) -> float:
        return self.gain / self.split_entropy if self.split_entropy else 0.0


@dataclass(frozen=True)
class NodeGains:
    when: list[Condition]
    statistics: Statistics
    entropy: float
    columns: list[ColumnGain]
    chosen: str | None


def node_gains(table: Table, options: LearnOptions, every_node: bool) -> Iterator[NodeGains]:
    """Yield the gain of every column at the root of the ID3 tree, or at each of its nodes."""
    source = inputs_of(MemoryDataset(table)).source(binned=False)
    options = options.for_table(table.response.rows)
    root = grow_id3(source, options if every_node else replace(options, max_depth=0))
    for node in preorder(root):
        chosen = node.children[0].column if node.children else None
        columns = list(_column_gains(node, source, options)) if chosen or not node.parent else []
        statistics = table.response.outcome.statistics(node.sums.tolist())
        yield NodeGains(node.path(), statistics, _entropy_per_row(node.sums), columns, chosen)


def _entropy_per_row(counts: Array) -> float:
    return abs(float(entropy(counts) / counts.sum()))


def _column_gains(
    node: GrowingNode, source: HistogramSource, options: LearnOptions
) -> Iterator[ColumnGain]:
    objective, [histograms] = source.objective, source.histograms([node])
    candidates = SplitCandidates(histograms, source.bins, id3_search(objective, options))
    for j, bins in enumerate(source.bins):
        if np.isfinite(gain := candidates.gain[0, j] / candidates.size[0]):
            split = candidates.split(0, j)
            assert not isinstance(split, BinnedCut)
            branches = tuple(
                (test, objective.outcome.statistics(sums.tolist()), _entropy_per_row(sums))
                for test, sums in split
            )
            sizes = np.array([statistics.rows for _, statistics, _ in branches])
            yield ColumnGain(bins.column.name, gain, _entropy_per_row(sizes), branches)
        elif not node.parent:
            yield ColumnGain(bins.column.name)
