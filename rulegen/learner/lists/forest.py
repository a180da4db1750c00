"""A random forest, which `--simplify` learns from. It is unreadable, but generalises well."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.growth import best_columns, grow
from rulegen.learner.trees.overdispersion import luck_of_days
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response

ROWS = 5000  # for each tree at most, and the number that are imagined
MOST_TREES, ROWS_IN_ALL = 40, 60_000  # which bound the time
COLUMN_SHARE = 0.4  # drawn at each node
NEEDED_BITS = 2.0  # a forest that fitted the noise would teach it
NEIGHBOURS_TRIED = 30
# Distances: the ends of an ordered column lie twice as far apart as two nominal values.
ORDERED_SPAN, MISMATCH = 200, 100


def plant(table: Table, random: np.random.Generator, trees: int = 0) -> list[GrowingNode]:
    source, size = MemoryHistograms(table, binned=True), min(len(table), ROWS)
    trees = trees or min(MOST_TREES, ROWS_IN_ALL // size)
    roots = [source.root(np.sort(random.choice(len(table), size))) for _ in range(trees)]

    luck = luck_of_days(source)

    def choose(candidates: SplitCandidates) -> list[tuple[int, int]]:
        net = candidates.gain / luck - selection_penalty(candidates)
        # A column that is not drawn still serves where no drawn one can.
        drawn = np.where(random.random(net.shape) < COLUMN_SHARE, 1, 1e-3)
        return best_columns(np.where(net > NEEDED_BITS + 1e-9, net * drawn, -np.inf))

    search = SplitSearch(source.objective, source.objective.impurity, two_groups=True)
    grow(source, search, choose, None, roots)
    return roots


def imagine(table: Table, roots: Sequence[GrowingNode], random: np.random.Generator) -> Table:
    """Rows that mix the cells of two neighbours, labelled by the forest's vote."""
    first = np.resize(random.permutation(len(table)), ROWS)
    second = _neighbours(table, first, random)
    features = [
        replace(f, codes=f.codes[np.where(random.random(ROWS) < 0.5, first, second)])
        for f in table.features
    ]
    labels = _vote(roots, {feature.column.name: feature for feature in features})
    return Table(features, Response(table.response.outcome, labels))


def _neighbours(table: Table, rows: Array, random: np.random.Generator) -> Array:
    """For each row, the nearest of a few others."""
    others = random.integers(len(table), size=(NEIGHBOURS_TRIED, len(rows)))
    distance = np.where(others == rows, 2**40, 0)
    for feature in table.features:
        if feature.column.is_ordered:
            rank = np.cumsum(np.bincount(feature.codes)) * ORDERED_SPAN // len(table)
            place = rank.astype(np.int16)[feature.codes]
            distance += np.abs(place[others] - place[rows])
        else:
            distance += (feature.codes[others] != feature.codes[rows]) * np.int16(MISMATCH)
    nearest: Array = others[distance.argmin(axis=0), np.arange(len(rows))]
    return nearest


def _vote(roots: Sequence[GrowingNode], features: Mapping[str, Feature]) -> Array:
    labels: Array = shares(roots, features, ROWS).round(9).argmax(axis=1)
    return labels


def shares(
    roots: Sequence[GrowingNode], features: Mapping[str, Feature], size: int, prior: float = 0
) -> Array:
    """(rows, classes). With a `prior`, each node has that many more rows like its parent's."""
    votes = np.zeros((size, len(roots[0].sums)))
    todo = [(root, np.arange(size), root.sums / root.sums.sum()) for root in roots]
    while todo:
        node, rows, above = todo.pop()
        own = (node.sums + prior * above) / (node.sums.sum() + prior)
        for child in node.children:
            assert child.test
            passed = features[child.test.column].passes(child.test, rows)
            todo.append((child, rows[passed], own))
            rows = rows[~passed]
        votes[rows] += own
    return votes / len(roots)
