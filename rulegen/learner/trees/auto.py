"""The default tree. It depends on histograms alone, so a database can grow it too.

Up to three kinds of pass add alternative splits to one set of nodes:

1. two-way splits from the root, which in a small table follow close runners-up as well;
2. in a small table, a second tree from the root with a branch for each value;
3. with hindsight, new subtrees that start with a column which the best tree so far tests late.

Pruning then keeps the cheapest tree that can be put together from them all.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, Pruning, leaves_of, preorder
from rulegen.learner.objectives.base import Cost, Objective, remembered
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.growth import grow
from rulegen.learner.trees.overdispersion import overdispersion
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.learner.trees.pruning import cheapest, collapse, prune
from rulegen.learner.trees.shortlist import RIVALS, WIDE
from rulegen.options import LearnOptions

# These constants were chosen by cross-validation on the tables of docs/benchmarks.md.
# In a table of at most this many cells there is time to try alternatives: each path may once
# follow the runners-up that have this share of the best score.
SMALL_TABLE, CLOSE = 250_000, 0.75
# A table is noisy if it has at least this many training errors, and this share of its rows. There a
# leaf with under a handful of rows has its complexity penalty multiplied.
NOISY_ERRORS, NOISY_SHARE, HANDFUL_PENALTY = 20, 0.02, 3
LARGE = 1000  # rows. In a noisy table that has as many, no rule has under a handful.
# If this share of a node's rows are tested on one column further down, it is tried at the node.
MOST_ROWS, HINDSIGHT_ROUNDS = 0.75, 3
# In a table of more cells than this, a round that saves no leaf is the last.
LARGE_TABLE = 5_000_000


def grow_auto(source: HistogramSource, options: LearnOptions, *roots: GrowingNode) -> GrowingNode:
    """Grow the alternatives that the module's docstring lists, and return the unpruned root."""
    objective = source.objective
    if roots and roots[0].depth:  # subtrees get one plain pass
        return Grower(source, options).grow(*roots)
    small = _cells_in(source) <= SMALL_TABLE
    root = Grower(source, options, runners_up=objective.runners_up if small else 0).grow(*roots)
    many_valued = any(len(bins) > 2 and not bins.ordered for bins in source.bins)
    if small and many_valued and not source.constraints.directions:  # those need two-way splits
        root.splits += Grower(source, options, two_groups=False).grow().splits
    _regrow_with_hindsight(root, source, options)
    if not (roots or options.min_leaf) and _has_tiny_leaves(root, objective):
        return grow_auto(source, replace(options, min_leaf=objective.handful))
    return root


def _cells_in(source: HistogramSource) -> int:
    objective = source.objective
    return int(objective.rows(objective.whole)) * (len(source.bins) + objective.omitted_columns)


def is_large_and_noisy(root: GrowingNode, objective: Objective) -> bool:
    size = float(objective.size(root.sums))
    return size >= LARGE and noise(root, objective) >= NOISY_SHARE * size


def _has_tiny_leaves(root: GrowingNode, objective: Objective) -> bool:
    if objective.min_rows >= objective.handful or not is_large_and_noisy(root, objective):
        return False
    leaves = leaves_of(root, cheapest(root, leaf_cost(root, objective)))
    return any(objective.rows(leaf.sums) < objective.handful for leaf in leaves)


def prune_auto(
    root: GrowingNode, source: HistogramSource, options: LearnOptions, cost: Cost
) -> None:
    prune(root, cost, options.max_rules)
    collapse(root, source.objective)


def noise(root: GrowingNode, objective: Objective) -> float:
    """Estimate the irreducible error: the training loss of a lightly pruned tree."""
    leaves = leaves_of(root, cheapest(root, objective.pessimistic_loss))
    return float(sum(objective.noise(leaf.sums) for leaf in leaves))


def leaf_cost(root: GrowingNode, objective: Objective) -> Cost:
    """Return the cost function for pruning: a leaf's pessimistic loss plus a complexity penalty."""
    errors, size = noise(root, objective), float(objective.size(root.sums))
    penalty = float(objective.leaf_penalty(errors))
    noisy = errors >= max(NOISY_ERRORS, NOISY_SHARE * size)

    def cost(sums: Array) -> float:
        times = HANDFUL_PENALTY if noisy and objective.rows(sums) < objective.handful else 1
        return objective.pessimistic_loss(sums) + times * penalty

    return remembered(cost)


def default_search(objective: Objective, options: LearnOptions) -> SplitSearch:
    rows = options.min_leaf or objective.min_rows
    return SplitSearch(objective, objective.impurity, True, min_rows=rows, min_branch_rows=rows)


@dataclass
class Grower:
    """One pass of growing, which ranks splits by their gain less the selection penalty."""

    source: HistogramSource
    options: LearnOptions
    two_groups: bool = True
    runners_up: int = 0
    forced: Mapping[GrowingNode, str] = field(default_factory=dict)  # roots, and their columns
    known_noise: float = 0  # the errors of the leaves so far: the table has at least as many

    def __post_init__(self) -> None:
        self.names = np.array([bins.column.name for bins in self.source.bins], dtype=object)
        self.by_name, self.overdispersion = np.argsort(self.names), overdispersion(self.source)
        # For each node and column, from 0 to 1: a moving average of its share of the best gain.
        self.track_record: dict[GrowingNode | None, Array] = {}

    def grow(self, *roots: GrowingNode) -> GrowingNode:
        source, options = self.source, self.options
        search = replace(default_search(source.objective, options), two_groups=self.two_groups)
        return grow(source, search, self._choose, options.max_depth, [*roots, *self.forced])

    def _choose(self, candidates: SplitCandidates) -> Iterator[tuple[int, int]]:
        bits = candidates.gain / candidates.bit[:, None] / self.overdispersion
        net_gain = bits - selection_penalty(candidates)
        if len(self.names) >= WIDE:
            for node, columns in zip(candidates.nodes, self._best(net_gain, RIVALS)):
                node.rivals = self.names[columns].tolist()
        scores = self._scores(candidates, net_gain)
        ranked = self._best(scores, 1 + self.runners_up)
        best = np.take_along_axis(scores, ranked, axis=1)
        followed = best > CLOSE * best[:, :1]
        followed[[bool(node.detour) for node in candidates.nodes], 1:] = False
        return zip(np.nonzero(followed)[0].tolist(), ranked[followed].tolist())

    def _best(self, scores: Array, count: int) -> Array:
        """Return each node's best columns. Ties go by name, so that their order has no say."""
        order = np.argsort(-scores[:, self.by_name].round(6), axis=1, kind="stable")
        return self.by_name[order[:, :count]]

    def _scores(self, candidates: SplitCandidates, net_gain: Array) -> Array:
        """Score each split in bits, shape (nodes, columns). A split not worth making scores 0."""
        objective = self.source.objective
        noise = objective.noise(candidates.totals)
        # On noise the best of many columns still gains a few bits, which pruning would undo.
        min_bits = np.maximum(
            objective.min_gain_in_bits(candidates.totals, self.known_noise), 1 + 1e-9
        )
        allowed = candidates.gain >= (self.options.min_gain or 0) * candidates.size[:, None]
        worthwhile = allowed & (net_gain > min_bits[:, None])
        scores = np.where(worthwhile, net_gain + self._ancestor_bonus(candidates, net_gain), 0)
        worthwhile_splits = np.count_nonzero(scores, axis=1).tolist()
        for j, node in enumerate(candidates.nodes):
            if node in self.forced:  # its column scores 1, and the others 0
                scores[j] = allowed[j] & (self.names == self.forced[node])
            elif not node.detour and not worthwhile_splits[j]:  # it stays a leaf
                self.known_noise += float(noise[j])
        return scores

    def _ancestor_bonus(self, candidates: SplitCandidates, net_gain: Array) -> Array:
        """Return extra bits for columns that did well higher up, and record how they do here."""
        no_record = np.zeros(len(self.names))
        earlier = np.array([self.track_record.get(n.parent, no_record) for n in candidates.nodes])
        share_of_best = np.maximum(net_gain, 0) / np.maximum(net_gain.max(axis=1)[:, None], 1e-9)
        self.track_record.update(zip(candidates.nodes, (earlier + share_of_best) / 2))
        bonus: Array = self.source.objective.ancestor_bonus * earlier
        return bonus


def _regrow_with_hindsight(
    root: GrowingNode, source: HistogramSource, options: LearnOptions
) -> None:
    """Try columns higher up, where greedy growth had to repeat their test in several subtrees."""
    objective = source.objective
    cost, tried = leaf_cost(root, objective), set[tuple[GrowingNode, str]]()
    large = _cells_in(source) > LARGE_TABLE
    leaves = np.inf
    for _ in range(HINDSIGHT_ROUNDS):
        kept = cheapest(root, cost)
        before, leaves = leaves, len(leaves_of(root, kept))
        late = dict(_tested_too_late(root, kept, tried, objective))
        if not late or (large and leaves >= before):
            break
        tried.update(late.items())
        Grower(source, options, forced=late, known_noise=noise(root, objective)).grow()


def _tested_too_late(
    root: GrowingNode, kept: Pruning, tried: set[tuple[GrowingNode, str]], objective: Objective
) -> Iterator[tuple[GrowingNode, str]]:
    """Yield the highest nodes, with a column that tests most of their rows in several places."""
    # For each node and column: the rows at each of the highest places below that test it.
    places: dict[GrowingNode, dict[str, list[int]]] = {}
    for node in reversed(list(preorder(root, kept))):
        places[node] = defaultdict(list)
        for child in kept[node]:
            for column, sizes in places[child].items():
                places[node][column] += sizes
            # A test here hides the deeper ones on its column.
            places[node][child.column] = [int(objective.rows(node.sums))]
    todo = [root]
    while todo:
        node = todo.pop()
        late = [
            (len(sizes), sum(sizes), column)
            for column, sizes in places[node].items()
            if len(sizes) > 1
            and sum(sizes) >= MOST_ROWS * objective.rows(node.sums)
            and (node, column) not in tried
        ]
        if late:
            yield node, max(late)[2]
        else:
            todo += kept[node]
