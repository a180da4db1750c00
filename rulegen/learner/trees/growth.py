"""The one grower. It works a level at a time, and never touches a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from rulegen.errors import checkpoint, progress
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import Histograms, HistogramSource
from rulegen.learner.data.nodes import GrowingNode, sums_of
from rulegen.learner.objectives.base import Objective
from rulegen.learner.pipeline import pipelined
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.monotonic import set_bounds
from rulegen.learner.trees.splits import BinnedCut

# Which node is to split on which column, both by position. Given several columns for one node,
# the grower follows them all, and pruning keeps the best.
Chooser = Callable[[SplitCandidates], Iterable[tuple[int, int]]]
LARGE_BATCH = 100_000  # sums, which are searched on another core while the next are counted


def grow(
    source: HistogramSource,
    search: SplitSearch,
    choose: Chooser,
    max_depth: int | None,
    roots: Sequence[GrowingNode] = (),
) -> GrowingNode:
    """Grow from `roots`, or from the whole table, and return the first root."""
    roots = roots or [GrowingNode(None, None, source.objective.whole)]
    level, constraints = list(roots) if source.bins else [], source.constraints
    search, names = replace(search, constraints=constraints), [b.column.name for b in source.bins]
    while level := _open_nodes(level, source.objective, max_depth):
        progress(f"learning: growing level {level[0].depth + 1} of the tree")
        chosen = []
        for candidates in candidates_of(level, source, search):
            checkpoint()
            choices = list(choose(candidates))
            if constraints.first is not None:
                choices = _first_at_the_roots(choices, candidates, names.index(constraints.first))
            chosen += [(candidates.nodes[j], candidates.split(j, k)) for j, k in choices]
        # One request finds the exact thresholds of all the level's cuts that fell between bins.
        queries = [split.query for _, split in chosen if isinstance(split, BinnedCut)]
        value_counts = iter(source.value_counts(queries))
        level = []
        for node, split in chosen:
            level += node.add(
                split.refined(next(value_counts)) if isinstance(split, BinnedCut) else split
            )
            if constraints.directions:
                set_bounds(node.splits[-1], source.objective, constraints)
    return roots[0]


def candidates_of(
    level: Sequence[GrowingNode], source: HistogramSource, search: SplitSearch
) -> Iterator[SplitCandidates]:
    """Yield each column's best split for the nodes of one level, a batch of nodes at a time."""
    find_splits = partial(SplitCandidates, bins=source.bins, search=search)
    return pipelined(find_splits, source.histograms(level), _is_large)


def _open_nodes(
    nodes: list[GrowingNode], objective: Objective, max_depth: int | None
) -> list[GrowingNode]:
    """Return the nodes that may be split: those above `max_depth` that are not pure."""
    if not nodes:
        return []
    is_mixed = objective.distinct_outcomes(sums_of(nodes)) > 1
    return [node for node in compress(nodes, is_mixed.tolist()) if node.depth != max_depth]


def _is_large(histograms: Histograms) -> bool:
    return histograms.sums.size >= LARGE_BATCH


def _first_at_the_roots(
    choices: list[tuple[int, int]], candidates: SplitCandidates, first: int
) -> list[tuple[int, int]]:
    """Replace the choices at depth 0 with the column that `split_first` names."""
    roots = [j for j, node in enumerate(candidates.nodes) if not node.depth]
    for j in roots:
        candidates.nodes[j].pinned = True
    forced = [(j, first) for j in roots if candidates.gain[j, first] > -np.inf]
    return forced + [(j, column) for j, column in choices if j not in roots]


def best_columns(scores: Array, tolerance: float = 1e-9) -> list[tuple[int, int]]:
    """Pair each node that can split with its best column, the earliest within `tolerance`."""
    best = scores.max(axis=1)
    columns = (scores >= best[:, None] - tolerance).argmax(axis=1).tolist()
    return [(node, columns[node]) for node in np.flatnonzero(best > -np.inf).tolist()]
