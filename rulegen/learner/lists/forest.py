"""A random forest, which generalises well and so can teach a short list or a set of alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.growth import best_columns, grow
from rulegen.learner.trees.overdispersion import overdispersion
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.scoring.matches import split_rows
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response

ROWS = 5000  # the largest bootstrap sample, and the number of synthetic rows
MOST_TREES, ROWS_IN_ALL = 40, 60_000  # which bound the time
COLUMN_SHARE = 0.4  # drawn at each node
NEEDED_BITS = 2.0  # of net gain for a split, as an overfitted forest would teach its noise
NEIGHBOURS_TRIED = 30
# Distances: the ends of an ordered column lie twice as far apart as two nominal values.
ORDERED_SPAN, MISMATCH = 200, 100


def plant(table: Table, random: np.random.Generator, trees: int = 0) -> list[GrowingNode]:
    """Grow trees on bootstrap samples, and return their roots."""
    size = min(len(table), ROWS)
    outcome = table.response.outcome.sampled(size / len(table))
    source = MemoryHistograms(table.with_outcome(outcome), binned=True)
    trees = trees or min(MOST_TREES, ROWS_IN_ALL // size)
    roots = [source.root(np.sort(_bootstrap(table, size, random))) for _ in range(trees)]

    dispersion = overdispersion(source)

    def choose(candidates: SplitCandidates) -> list[tuple[int, int]]:
        net_gain = candidates.gain / dispersion - selection_penalty(candidates)
        # A column that is not drawn still serves where no drawn one can.
        drawn = np.where(random.random(net_gain.shape) < COLUMN_SHARE, 1, 1e-3)
        return best_columns(np.where(net_gain > NEEDED_BITS + 1e-9, net_gain * drawn, -np.inf))

    search = SplitSearch(source.objective, source.objective.impurity, two_groups=True)
    grow(source, search, choose, None, roots)
    return roots


def _bootstrap(table: Table, size: int, random: np.random.Generator) -> Array:
    """Draw rows with replacement. Groups are drawn first, so that each tree misses some of them."""
    if table.response.outcome.design_effect == 1 or "group" not in table.keys:
        return random.choice(len(table), size)
    names, group = np.unique(table.keys["group"], return_inverse=True)
    times_drawn = np.bincount(random.choice(len(names), len(names)), minlength=len(names))[group]
    return random.choice(len(table), size, p=times_drawn / times_drawn.sum())


def synthetic_rows(
    table: Table, roots: Sequence[GrowingNode], random: np.random.Generator
) -> Table:
    """Make synthetic rows by mixing the values of neighbouring rows, labelled by the forest."""
    first = np.resize(random.permutation(len(table)), ROWS)
    second = _neighbours(table, first, random)
    features = [
        replace(f, codes=f.codes[np.where(random.random(ROWS) < 0.5, first, second)])
        for f in table.features
    ]
    by_name = {feature.column.name: feature for feature in features}
    labels = shares(roots, by_name, ROWS).round(9).argmax(axis=1)
    return Table(features, Response(table.response.outcome, labels))


def _neighbours(table: Table, rows: Array, random: np.random.Generator) -> Array:
    """Return, for each row, the nearest of a few other rows drawn at random."""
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


def shares(
    roots: Sequence[GrowingNode], features: Mapping[str, Feature], size: int, prior: float = 0
) -> Array:
    """Predict class probabilities, shape (rows, classes). `prior` smooths towards the parent."""
    votes = np.zeros((size, len(roots[0].sums)))
    for root in reversed(roots):
        answers: list[Array] = []
        answer_of_row = np.zeros(size, dtype=np.intp)
        todo = [(root, np.arange(size), root.sums / root.sums.sum())]
        while todo:
            node, rows, of_parent = todo.pop()
            smoothed = (node.sums + prior * of_parent) / (sum(node.sums.tolist()) + prior)
            for child in node.children:
                assert child.test
                child_rows, rows = split_rows(features, child.test, rows)
                if len(child_rows):
                    todo.append((child, child_rows, smoothed))
            answer_of_row[rows] = len(answers)
            answers.append(smoothed)
        votes += np.array(answers).take(answer_of_row, axis=0)
    return votes / len(roots)
