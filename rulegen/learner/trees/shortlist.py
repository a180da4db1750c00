"""Narrow a wide table to the columns that came close to being chosen for a tree.

A fold shares most of the table's rows, so the column that it would choose among all is nearly
always one of these. It then grows the same tree from the shortlist, in a fraction of the time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learner.data.dataset import MemoryDataset, inputs_of
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, levels
from rulegen.learner.trees.auto import default_search
from rulegen.learner.trees.growth import candidates_of
from rulegen.learner.trees.overdispersion import overdispersion
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.model.rules.tree import Tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions
from rulegen.table.features import Table

RIVALS = 15  # columns that are kept for each split


@dataclass(frozen=True)
class Shortlist(MemoryDataset):
    """Some of a table's columns. Growing is penalised as if it still chose among them all."""

    omitted_columns: int = 0

    def only(self, names: Sequence[str]) -> MemoryDataset:
        return replace(self, table=super().only(names).table)

    def source(self, binned: bool) -> HistogramSource:
        source = super().source(binned)
        source.objective.omitted_columns = self.omitted_columns
        return source


def shortlisted(table: Table, rule_set: RuleSet, options: LearnOptions) -> Shortlist:
    """Keep the inputs that the tree tests, and the best rivals at its root and at each split."""
    assert rule_set.tree
    dataset = MemoryDataset(table)
    source = inputs_of(dataset).source(binned=True)
    search = default_search(source.objective, options.for_table(table.response.rows))
    search, inflation = replace(search, constraints=source.constraints), overdispersion(source)
    inputs = np.array([bins.column.name for bins in source.bins], dtype=object)
    by_name = np.argsort(inputs)  # ties go by name, so that the order of the columns has no say
    kept = set(rule_set.tests)
    for level in levels([_with_sums(rule_set.tree, source)]):
        split_nodes = [node for node in level if node.splits or not node.parent]
        for candidates in candidates_of(split_nodes, source, search) if split_nodes else ():
            bits = candidates.gain / candidates.bit[:, None] / inflation
            net_gain = (bits - selection_penalty(candidates))[:, by_name].round(6)
            ranked = by_name[np.argsort(-net_gain, axis=1, kind="stable")]
            kept.update(inputs[ranked[:, :RIVALS]].flat)
    kept.update(*(table.feature[name].column.sources for name in kept))
    omitted = set(inputs) - kept
    names = [name for name in table.feature if name not in omitted]
    return Shortlist(dataset.only(names).table, len(omitted))


def _with_sums(tree: Tree, source: HistogramSource) -> GrowingNode:
    """Copy a finished tree, with the sums of the source's rows at each node."""
    whole = source.objective.whole
    copies = {tree.nodes[0].id: GrowingNode(None, None, whole)}
    for node in tree.nodes:
        if split := [(child.test, whole) for child in node.children if child.test]:
            children = copies[node.id].add(split)
            copies.update(zip((child.id for child in node.children), children))
    root, *others = copies.values()
    for copy, sums in zip(others, source.sums(others)):
        copy.sums = sums
    return root
