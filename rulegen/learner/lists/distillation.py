"""A short ordered list, chosen from the paths of a forest to fit real and imagined rows."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, count, zip_longest

import numpy as np

from rulegen.errors import note, progress
from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode, leaves_of, levels, preorder
from rulegen.learner.lists import forest
from rulegen.learner.lists.groups import Groups
from rulegen.learner.lists.readability import broad_first, rounded
from rulegen.learner.lists.search import Entry, Line, ListSearch, Pool, Rows
from rulegen.learner.objectives.classes import ClassObjective
from rulegen.learner.trees.auto import HANDFUL, is_large_and_noisy, leaf_cost, noise
from rulegen.learner.trees.pruning import cheapest
from rulegen.model.outcomes.classes import Classes
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.regions import Space
from rulegen.options import LearnOptions
from rulegen.scoring.matches import passing
from rulegen.table.features import Table
from rulegen.table.response import Response

# These bound the time: the sample, the candidate paths and their depth, and the single conditions.
MOST_ROWS, MOST_PATHS, DEEPEST, MOST_CONDITIONS = 60_000, 600, 14, 400
# A rule is charged this many rows, and so many more for the square root of the table's noise.
RULE_CHARGE, NOISE_CHARGE = 0.1, 0.082


def simplify(
    table: Table,
    root: GrowingNode,
    objective: ClassObjective,
    options: LearnOptions,
    whole_numbers: Collection[str],
) -> list[Line]:
    """The last line is the default. `root` is the unpruned tree of the whole table."""
    if not table.features or table.response.slots < 2:
        return [()]
    if len(table) > MOST_ROWS:
        note(f"Choosing on a sample of {MOST_ROWS:,} rows. The figures count all {len(table):,}.")
    # In order of name and of content, so that the order of columns and rows has no say.
    table = replace(table, features=[table.feature[name] for name in sorted(table.feature)])
    drawn, random = _drawn(table, objective), np.random.default_rng(0)
    pruned = cheapest(root, leaf_cost(root, objective))
    groups = Groups(table, {node.test for node in preorder(root, pruned) if node.test})
    sample = groups.table.take(drawn)
    sample = replace(
        sample, response=Response(Classes("", objective.outcome.classes), sample.response.labels)
    )
    trees = forest.plant(sample, random)
    progress("choosing the list")
    imagined, order = forest.imagine(sample, trees, random), _alike_together(sample, root)
    first_copy = np.diff(drawn, prepend=-1) != 0
    rows = Rows(sample.take(order), imagined, first_copy[order])
    shorter = cache(lambda test: _shorter(test, table))

    def line(node: GrowingNode) -> Line:
        return tuple(map(shorter, merge(node.path())))

    nodes = [node for level in levels([root, *trees])[1:DEEPEST] for node in level]
    own = {node for level in levels([root]) for node in level}
    stakes = {
        node: objective.stakes(node.sums).round(4) if node in own else node.sums for node in nodes
    }
    rows_tested: Counter[Line] = Counter()
    for node in nodes:
        rows_tested[(shorter(node.test),)] += int(stakes[node].sum())
    search = ListSearch(
        rows,
        [
            Pool(lines, rows)
            for lines in _candidates(stakes, line, sample.response.slots, table.constraints.first)
        ],
        Pool([(), *(test for test, _ in rows_tested.most_common(MOST_CONDITIONS))], rows),
        min_rows=options.min_leaf or (HANDFUL if is_large_and_noisy(root, objective) else 1),
        min_copies=objective.by_share * (options.min_leaf or 0) * len(sample) / len(table),
        max_rules=options.max_rules or len(sample),
        max_conditions=len(table.features) if options.max_depth is None else options.max_depth,
        min_gain=options.min_gain or 0,
        first=table.constraints.first,
    )
    # One start is the pruned tree, with its largest leaf as the default.
    leaves = leaves_of(root, pruned)
    leaves.sort(key=lambda leaf: objective.rows(leaf.sums))
    lines = [*map(line, leaves[:-1]), ()]
    start = [
        Entry(w, int(objective.stakes(leaf.sums).argmax()), rows.passing(w))
        for w, leaf in zip(lines, leaves)
    ]

    size = float(objective.size(root.sums))
    effective_rows = min(len(sample), size)
    charge = RULE_CHARGE + NOISE_CHARGE * math.sqrt(noise(root, objective) * effective_rows / size)
    weight_of_a_row = rows.weight(rows.all) / effective_rows
    entries = search.run(charge * weight_of_a_row, start)
    entries = rounded(entries, search, whole_numbers, len(sample) / effective_rows)
    return [
        tuple(shorter(groups.spelt_out(test)) for test in entry.when)
        for entry in broad_first(
            entries, rows, Space(f.column for f in table.features), search.min_rows
        )
    ]


def _drawn(table: Table, objective: ClassObjective) -> Array:
    """Rows that each count once. One with a high weight or cost stands several times in a row."""
    if objective.plain:
        return table.shuffled_rows()[:MOST_ROWS]
    response = table.response
    stakes = objective.costs[response.labels] * (response.amounts.size if objective.weighted else 1)
    whole_numbers = np.ceil((stakes / stakes.max() * 2**20).round(6))  # whatever their scale
    return table.drawn(whole_numbers, min(2 * len(table), MOST_ROWS))


def _alike_together(table: Table, root: GrowingNode) -> Array:
    """An order by class and by leaf, in which most words of the search's bitsets are 0."""
    place, todo = np.zeros(len(table), dtype=np.intp), [(root, np.arange(len(table)))]
    numbers = count()
    while todo:
        node, rows = todo.pop()
        place[rows] = next(numbers)
        todo += [
            (own, passing(table.feature, filter(None, [own.test]), rows)) for own in node.children
        ]
    return np.lexsort((place, table.response.labels))


def _shorter(test: Condition, table: Table) -> Condition:
    """In a list, naming a few values that fail reads better than naming many that pass."""
    feature = table.feature[test.column]
    if (
        feature.column.kind != "nominal"
        or feature.column.order
        or not test.only
        or 2 * len(test.values) <= len(feature.values)
    ):
        return test
    others = sorted(set(feature.values.tolist()) - set(test.values))
    return Condition(test.column, tuple(others), missing=test.missing)


def _candidates(
    stakes: Mapping[GrowingNode, Array],
    line: Callable[[GrowingNode], Line],
    classes: int,
    first: str | None,
) -> list[list[Line]]:
    """For each class its largest and purest paths, and those without any one condition."""

    def promise(node: GrowingNode) -> float:
        """The rows that it gets right, times the fourth power of its accuracy."""
        counts = stakes[node].tolist()
        return float(max(counts) ** 5 / (sum(counts) or 1) ** 4)

    ranked: list[list[GrowingNode]] = [[] for _ in range(classes)]
    for node in sorted(stakes, key=promise, reverse=True):
        ranked[stakes[node].argmax()].append(node)
    found: list[dict[frozenset[Condition], Line]] = [{} for _ in range(classes)]
    paths = 0
    # In turns, so that a rare class has candidates too.
    for node in filter(None, chain.from_iterable(zip_longest(*ranked))):
        own, when = found[stakes[node].argmax()], line(node)
        paths += frozenset(when) not in own
        for each in [when, *(when[:j] + when[j + 1 :] for j in range(len(when)) if len(when) > 1)]:
            if first is None or each[0].column == first:
                own.setdefault(frozenset(each), each)
        if paths == MOST_PATHS:
            break
    return [list(own.values()) for own in found]
