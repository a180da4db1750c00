"""Distil a random forest into a short ordered list, which fits both real and synthetic rows."""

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
from rulegen.learner.trees.auto import is_large_and_noisy, leaf_cost, noise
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
# The penalty for a rule, in rows, is RULE_PENALTY + NOISE_PENALTY * sqrt(training errors).
RULE_PENALTY, NOISE_PENALTY = 0.1, 0.082


def simplify(
    table: Table,
    root: GrowingNode,
    objective: ClassObjective,
    options: LearnOptions,
    whole_numbers: Collection[str],
) -> list[Line]:
    """Choose the lines of a list, the last being the default. `root` is the unpruned tree."""
    if not table.features or table.response.slots < 2:
        return [()]
    if len(table) > MOST_ROWS:
        note(f"Choosing on a sample of {MOST_ROWS:,} rows. The figures count all {len(table):,}.")
    # Sorting and seeding make the result independent of the order of columns and rows.
    table = replace(table, features=[table.feature[name] for name in sorted(table.feature)])
    drawn, random = _resampled_rows(table, objective), np.random.default_rng(0)
    pruned = cheapest(root, leaf_cost(root, objective))
    groups = Groups(table, {node.test for node in preorder(root, pruned) if node.test})
    sample = groups.table.take(drawn)
    outcome = Classes("", objective.outcome.classes, **objective.outcome.grouping)
    unweighted = Response(outcome.sampled(len(sample) / len(table)), sample.response.labels)
    sample = replace(sample, response=unweighted)
    trees = forest.plant(sample, random)
    progress("choosing the list")
    order = _order_by_class_and_leaf(sample, root)
    first_copy = np.diff(drawn, prepend=-1) != 0
    rows = Rows(sample.take(order), forest.synthetic_rows(sample, trees, random), first_copy[order])
    shorter = cache(lambda test: _negated_if_shorter(test, table))

    def line(node: GrowingNode) -> Line:
        return tuple(map(shorter, merge(node.path())))

    nodes = [node for level in levels([root, *trees])[1:DEEPEST] for node in level]
    class_weights = {node: node.sums for node in nodes}
    for node in chain.from_iterable(levels([root])[1:DEEPEST]):  # the forest's are unweighted
        in_rows = objective.class_weights(node.sums) * objective.design_effect
        class_weights[node] = in_rows.round(4)
    rows_tested: Counter[Line] = Counter()
    for node in nodes:
        rows_tested[(shorter(node.test),)] += int(class_weights[node].sum())
    candidates = _candidates(class_weights, line, sample.response.slots, table.constraints.first)
    search = ListSearch(
        rows,
        [Pool(lines, rows) for lines in candidates],
        Pool([(), *(test for test, _ in rows_tested.most_common(MOST_CONDITIONS))], rows),
        min_rows=options.min_leaf
        or (objective.handful if is_large_and_noisy(root, objective) else 1),
        min_copies=(options.min_leaf or 0) * len(sample) / len(table) if objective.by_share else 0,
        max_rules=options.max_rules or len(sample),
        max_conditions=len(table.features) if options.max_depth is None else options.max_depth,
        min_gain=options.min_gain or 0,
        first=table.constraints.first,
    )
    # One start is the pruned tree, with its largest leaf as the default.
    leaves = sorted(leaves_of(root, pruned), key=lambda leaf: objective.rows(leaf.sums))
    start = [
        Entry(when, int(objective.class_weights(leaf.sums).argmax()), rows.passing(when))
        for when, leaf in zip([*map(line, leaves[:-1]), ()], leaves)
    ]

    size = float(objective.size(root.sums))
    effective_rows = min(len(sample), size)
    errors = noise(root, objective) * effective_rows / size
    penalty = RULE_PENALTY + NOISE_PENALTY * math.sqrt(errors)
    weight_of_a_row = rows.weight(rows.all) / effective_rows
    entries = search.run(penalty * weight_of_a_row, start)
    entries = rounded(entries, search, whole_numbers, len(sample) / effective_rows)
    entries = broad_first(entries, rows, Space(f.column for f in table.features), search.min_rows)
    return [tuple(shorter(groups.spelt_out(test)) for test in entry.when) for entry in entries]


def _resampled_rows(table: Table, objective: ClassObjective) -> Array:
    """Sample rows in proportion to weight and cost. The repeats of a row are adjacent."""
    if not (objective.weighted or objective.outcome.costs):
        return table.shuffled_rows()[:MOST_ROWS]
    response = table.response
    weights = objective.costs[response.labels]
    weights = weights * (response.amounts.size if objective.weighted else 1)
    whole_numbers = np.ceil((weights / weights.max() * 2**20).round(6))  # whatever their scale
    return table.drawn(whole_numbers, min(2 * len(table), MOST_ROWS))


def _order_by_class_and_leaf(table: Table, root: GrowingNode) -> Array:
    """Order the rows so that most words of the search's bitsets are 0, and can be skipped."""
    place, todo = np.zeros(len(table), dtype=np.intp), [(root, np.arange(len(table)))]
    numbers = count()
    while todo:
        node, rows = todo.pop()
        place[rows] = next(numbers)
        for child in node.children:
            todo.append((child, passing(table.feature, filter(None, [child.test]), rows)))
    return np.lexsort((place, table.response.labels))


def _negated_if_shorter(test: Condition, table: Table) -> Condition:
    """Name the few values that fail a test instead of the many that pass, which reads better."""
    feature = table.feature[test.column]
    unordered = feature.column.kind == "nominal" and not feature.column.order
    if not (unordered and test.only and 2 * len(test.values) > len(feature.values)):
        return test
    others = sorted(set(feature.values.tolist()) - set(test.values))
    return Condition(test.column, tuple(others), missing=test.missing)


def _candidates(
    class_weights: Mapping[GrowingNode, Array],
    line: Callable[[GrowingNode], Line],
    classes: int,
    first: str | None,
) -> list[list[Line]]:
    """Return each class's largest and purest paths, and each of those less one condition."""

    def promise(node: GrowingNode) -> float:
        """Score a node by its correct rows times the fourth power of its accuracy."""
        counts = class_weights[node].tolist()
        return float(max(counts) ** 5 / (sum(counts) or 1) ** 4)

    ranked: list[list[GrowingNode]] = [[] for _ in range(classes)]
    for node in sorted(class_weights, key=promise, reverse=True):
        ranked[class_weights[node].argmax()].append(node)
    by_class: list[dict[frozenset[Condition], Line]] = [{} for _ in range(classes)]
    paths = 0
    # In turns, so that a rare class has candidates too.
    for node in filter(None, chain.from_iterable(zip_longest(*ranked))):
        lines, when = by_class[class_weights[node].argmax()], line(node)
        paths += frozenset(when) not in lines
        for variant in [
            when,
            *(when[:j] + when[j + 1 :] for j in range(len(when)) if len(when) > 1),
        ]:
            if first is None or variant[0].column == first:
                lines.setdefault(frozenset(variant), variant)
        if paths == MOST_PATHS:
            break
    return [list(lines.values()) for lines in by_class]
