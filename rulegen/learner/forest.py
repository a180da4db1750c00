"""A random forest, which `--simplify` learns from. It is unreadable, but generalises well."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import Feature, Table
from rulegen.learner.counter import Branch, Tally
from rulegen.learner.grow import Choice, chosen, grow
from rulegen.learner.luck import luck
from rulegen.learner.memory import MemoryCounter
from rulegen.learner.splits import Offers, Search

ROWS = 5000  # for each tree at most, and the number that are imagined
COLUMN_SHARE = 0.4
NEEDED_BITS = 2.0  # a forest that fitted the noise would teach it
NEIGHBOURS_TRIED = 30


def plant(table: Table, random: np.random.Generator) -> list[Branch]:
    counter, size = MemoryCounter(table, bucketed=True), min(len(table), ROWS)
    roots = [
        counter.root(np.sort(random.choice(len(table), size)))
        for _ in range(min(40, 60_000 // size))
    ]

    def choose(tally: Tally) -> list[Choice]:
        offers = Offers(tally, counter.domains, Search(grouped=True))
        net = offers.gain - luck(offers)
        # A column that is not drawn still serves where no drawn one can.
        drawn = np.where(random.random(net.shape) < COLUMN_SHARE, 1, 1e-3)
        return chosen(offers, np.where(net > NEEDED_BITS + 1e-9, net * drawn, -np.inf))

    grow(counter, choose, None, roots)
    return roots


def imagine(table: Table, roots: Sequence[Branch], random: np.random.Generator) -> Table:
    """Rows that mix the cells of two neighbours, labelled by the forest's vote."""
    first = np.resize(random.permutation(len(table)), ROWS)
    others = random.integers(len(table), size=(NEIGHBOURS_TRIED, ROWS))
    distance = (others == first) * 2**40
    for feature in table.features:
        if feature.column.kind in ("numeric", "date"):
            rank = (np.cumsum(np.bincount(feature.codes)) * 200 // len(table)).astype(np.int16)[
                feature.codes
            ]
            distance += np.abs(rank[others] - rank[first])
        else:
            distance += (feature.codes[others] != feature.codes[first]) * np.int16(100)
    second = others[distance.argmin(axis=0), np.arange(ROWS)]
    features = [
        replace(f, codes=f.codes[np.where(random.random(ROWS) < 0.5, first, second)])
        for f in table.features
    ]
    return replace(
        table, features=features, labels=_vote(roots, {f.column.name: f for f in features})
    )


def _vote(roots: Sequence[Branch], features: Mapping[str, Feature]) -> Array:
    votes = np.zeros((ROWS, len(roots[0].counts)))
    todo = [(root, np.arange(ROWS)) for root in roots]
    while todo:
        node, rows = todo.pop()
        for child in node.children:
            assert child.test
            passed = features[child.test.column].passes(child.test, rows)
            todo.append((child, rows[passed]))
            rows = rows[~passed]
        votes[rows] += node.counts / node.counts.sum()
    labels: Array = votes.round(9).argmax(axis=1)
    return labels
