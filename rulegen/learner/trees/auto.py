"""The default tree. It depends on histograms alone, so a database can grow it too.

Splits are two-way. In a small table close runners-up are followed as well, and a second tree is
grown with a branch for each value. Pruning keeps the cheapest that can be put together from them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.histograms import HistogramSource
from rulegen.learner.nodes import GrowingNode, leaves_of
from rulegen.learner.objectives import Cost, Objective
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.growth import grow
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.learner.trees.pruning import cheapest, collapse, prune
from rulegen.options import LearnOptions

# These constants were chosen by cross-validation on the tables of docs/benchmarks.md.
# In a table of at most this many cells there is time to try alternatives: each path may once
# follow the runners-up that have this share of the best score.
SMALL_TABLE, CLOSE = 250_000, 0.75
# A table with so many errors, and that share of them, is noisy. There a leaf with under a handful
# of rows pays its charge several times.
NOISY_ERRORS, NOISY_SHARE, HANDFUL, HANDFUL_CHARGE = 20, 0.02, 5, 3


def grow_auto(source: HistogramSource, options: LearnOptions, *roots: GrowingNode) -> GrowingNode:
    objective = source.objective
    small = int(objective.rows(objective.whole)) * len(source.bins) <= SMALL_TABLE
    rows = options.min_leaf or objective.min_rows

    def grown(two_groups: bool, runners_up: int, *starts: GrowingNode) -> GrowingNode:
        search = SplitSearch(
            objective, objective.impurity, two_groups, min_rows=rows, min_branch_rows=rows
        )
        choose = SplitChoice(source, options, runners_up).choose
        return grow(source, search, choose, options.max_depth, starts)

    root = grown(True, objective.runners_up if small else 0, *roots)
    many_valued = any(len(bins) > 2 and not bins.ordered for bins in source.bins)
    if (
        small and many_valued and not (roots or source.constraints.directions)
    ):  # which need two sides
        root.splits += grown(False, 0).splits
    return root


def prune_auto(
    root: GrowingNode, source: HistogramSource, options: LearnOptions, cost: Cost
) -> None:
    prune(root, cost, options.max_rules)
    collapse(root, source.objective)


def noise(root: GrowingNode, objective: Objective) -> float:
    """The training errors, or the squared error, of a lightly pruned tree."""
    leaves = leaves_of(root, cheapest(root, objective.pessimistic_loss))
    return float(sum(objective.noise(leaf.sums) for leaf in leaves))


def leaf_cost(root: GrowingNode, objective: Objective) -> Cost:
    errors, size = noise(root, objective), float(objective.size(root.sums))
    charge = float(objective.leaf_charge(errors))
    noisy = errors >= max(NOISY_ERRORS, NOISY_SHARE * size)

    def cost(sums: Array) -> float:
        times = HANDFUL_CHARGE if noisy and objective.rows(sums) < HANDFUL else 1
        return objective.pessimistic_loss(sums) + times * charge

    return cost


@dataclass
class SplitChoice:
    """By gain, less what chance could gain."""

    source: HistogramSource
    options: LearnOptions
    runners_up: int
    known_noise: float = 0  # the errors of the leaves so far: the table has at least as many

    def __post_init__(self) -> None:
        self.names = np.array([bins.column.name for bins in self.source.bins], dtype=object)
        self.by_name = np.argsort(self.names)
        # For each node and column, from 0 to 1: how well it did on the way down.
        self.track_record: dict[GrowingNode | None, Array] = defaultdict(
            lambda: np.zeros(len(self.names))
        )

    def choose(self, candidates: SplitCandidates) -> Iterator[tuple[int, int]]:
        scores = self._scores(candidates)
        # Ties go by name, so that the order of the columns has no say.
        ranked = self.by_name[np.argsort(-scores[:, self.by_name].round(6), axis=1, kind="stable")]
        for j, node in enumerate(candidates.nodes):
            followed = 1 if node.detour else 1 + self.runners_up
            for column in ranked[j, :followed].tolist():
                if scores[j, column] > CLOSE * scores[j, ranked[j, 0]]:
                    yield j, column

    def _scores(self, candidates: SplitCandidates) -> Array:
        """(nodes, columns), and 0 where a split is not worth making."""
        net_gain = candidates.gain / candidates.bit[:, None] - selection_penalty(candidates)
        objective = self.source.objective
        noise = objective.noise(candidates.totals)
        # On noise the best of many columns still gains a few bits, which pruning would undo.
        price = np.maximum(objective.price_in_bits(candidates.totals, self.known_noise), 1 + 1e-9)
        allowed = candidates.gain >= (self.options.min_gain or 0) * candidates.size[:, None]
        worthwhile = allowed & (net_gain > price[:, None])
        scores = np.where(worthwhile, net_gain + self._credit(candidates, net_gain), 0)
        for j, node in enumerate(candidates.nodes):
            if not node.detour and not scores[j].any():  # it stays a leaf
                self.known_noise += float(noise[j])
        return scores

    def _credit(self, candidates: SplitCandidates, net_gain: Array) -> Array:
        """From the parents' track records. These nodes' own are noted for their children."""
        earlier = np.array([self.track_record[node.parent] for node in candidates.nodes])
        share_of_best = np.maximum(net_gain, 0) / np.maximum(net_gain.max(axis=1)[:, None], 1e-9)
        self.track_record.update(zip(candidates.nodes, (earlier + share_of_best) / 2))
        credit: Array = self.source.objective.credit * earlier
        return credit
