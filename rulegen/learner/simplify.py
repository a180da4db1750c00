"""A short ordered list, chosen from the paths of a forest to fit real and imagined rows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, zip_longest

import numpy as np

from rulegen.data import scoring
from rulegen.data.table import Table
from rulegen.errors import note, progress
from rulegen.learner import forest
from rulegen.learner.auto import auto_cost, noise
from rulegen.learner.counter import Branch, levels
from rulegen.learner.lists import Entry, Line, ListSearch, Pool, Rows
from rulegen.learner.options import Options
from rulegen.learner.prune import cheapest, leaves_of
from rulegen.model.conditions import Condition, merge

MOST_ROWS = 60_000
MOST_PATHS, MOST_CONDITIONS, DEEPEST = 600, 400, 14
# A rule is charged this many rows, and so many more for the square root of the table's noise.
RULE_CHARGE, NOISE_CHARGE = 0.1, 0.08


def simplify(table: Table, root: Branch, options: Options) -> list[Line]:
    """The last line is the default. `root` is the unpruned tree of the whole table."""
    if not table.features or len(table.classes) < 2:
        return [()]
    if len(table) > MOST_ROWS:
        note(f"Choosing on a sample of {MOST_ROWS:,} rows. The figures count all {len(table):,}.")
    by_name = replace(table, features=[table.feature[name] for name in sorted(table.feature)])
    table, random = by_name.take(table.shuffled_rows()[:MOST_ROWS]), np.random.default_rng(0)
    trees = forest.plant(table, random)
    progress("choosing the list")
    rows = Rows(table, forest.imagine(table, trees, random))

    @cache
    def plain(test: Condition) -> Condition:
        return _shorter(test, by_name)

    def line(node: Branch) -> Line:
        return tuple(map(plain, merge(node.path())))

    nodes = [node for level in levels([root, *trees])[1:DEEPEST] for node in level]
    used: Counter[Line] = Counter()
    for node in nodes:
        assert node.test
        used[(plain(node.test),)] += int(node.counts.sum())
    search = ListSearch(
        rows,
        [Pool(lines, rows) for lines in _candidates(nodes, line, len(table.classes))],
        Pool([(), *(test for test, _ in used.most_common(MOST_CONDITIONS))], rows),
        least=options.min_leaf or 1,
        most_rules=options.max_rules or len(table),
        most_conditions=len(table.features) if options.max_depth is None else options.max_depth,
    )
    leaves = sorted(
        leaves_of(root, cheapest(root, auto_cost(root))), key=lambda leaf: leaf.counts.sum()
    )
    start = [
        Entry(line(leaf), int(leaf.counts.argmax()), rows.passing(line(leaf))) for leaf in leaves
    ]
    start[-1] = Entry((), start[-1].label, rows.all)
    charge = RULE_CHARGE + NOISE_CHARGE * math.sqrt(noise(root) * len(table) / root.counts.sum())
    return [entry.when for entry in search.run(charge * rows.weight(rows.all) / len(table), start)]


def _shorter(test: Condition, table: Table) -> Condition:
    """In a list, naming a few values that fail reads better than naming many that pass."""
    feature = table.feature[test.column]
    if (
        feature.column.kind != "nominal"
        or not test.only
        or 2 * len(test.values) <= len(feature.values)
    ):
        return test
    others = sorted(set(feature.values.tolist()) - set(test.values))
    return Condition(test.column, tuple(others), missing=test.missing)


def _candidates(
    nodes: Sequence[Branch], line: Callable[[Branch], Line], classes: int
) -> list[list[Line]]:
    """For each class its largest and purest paths, and those without any one condition."""
    ranked: list[list[Branch]] = [[] for _ in range(classes)]
    for node in sorted(nodes, key=lambda n: -(max(c := n.counts.tolist()) ** 5 / sum(c) ** 4)):
        ranked[node.counts.argmax()].append(node)
    found: list[dict[frozenset[Condition], Line]] = [{} for _ in range(classes)]
    paths = 0
    # In turns, so that a rare class has candidates too.
    for node in filter(None, chain.from_iterable(zip_longest(*ranked))):
        own, when = found[node.counts.argmax()], line(node)
        paths += frozenset(when) not in own
        for each in [when, *(when[:j] + when[j + 1 :] for j in range(len(when)) if len(when) > 1)]:
            own.setdefault(frozenset(each), each)
        if paths == MOST_PATHS:
            break
    return [list(own.values()) for own in found]


def ranked_segments(table: Table, root: Branch, positive: int) -> list[Line]:
    """A tree's leaves by falling rate, without the conditions that earlier ones make needless."""
    left, lines = np.arange(len(table)), []
    for leaf in sorted(
        leaves_of(root), key=lambda leaf: -leaf.counts[positive] / leaf.counts.sum()
    ):
        when = list(merge(leaf.path()))
        own = scoring.passing(table.feature, when, left)
        for test in list(when) if len(own) else ():
            rest = [other for other in when if other is not test]
            when = (
                rest
                if rest and len(scoring.passing(table.feature, rest, left)) == len(own)
                else when
            )
        lines.append(tuple(when))
        left = np.setdiff1d(left, own, assume_unique=True)
    return lines
