"""The NumPy evaluator: which rows pass some conditions, and which rule answers each row.

Everything here rests on `Feature.passes`, which evaluates one condition. Nothing here uses the
lowering that code is generated from, so `verify` can hold that code against these answers.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rules import Rules
from rulegen.table.features import Feature

Features = Mapping[str, Feature]


def passing(features: Features, when: Iterable[Condition], rows: Array) -> Array:
    """Return those of the row numbers that pass every condition."""
    for test in when:
        rows = rows.compress(features[test.column].passes(test, rows))
    return rows


def split_rows(features: Features, test: Condition, rows: Array) -> tuple[Array, Array]:
    """Return the row numbers that pass the condition, and those that fail it."""
    passed = features[test.column].passes(test, rows)
    return rows.compress(passed), rows.compress(~passed)


def packed(mask: Array) -> Array:
    """Turn a mask into a bitset of 64-bit words."""
    octets = np.packbits(mask)
    return np.append(octets, np.zeros(-len(octets) % 8, np.uint8)).view(np.uint64)


def row_numbers(bitset: Array) -> Array:
    """Return the rows of a bitset. If they are few, only the words that hold any are unpacked."""
    filled = np.flatnonzero(bitset != 0)
    if 2 * len(filled) > len(bitset):
        return np.flatnonzero(np.unpackbits(bitset.view(np.uint8)).view(bool))
    bits = np.flatnonzero(np.unpackbits(bitset[filled].view(np.uint8)).view(bool))
    rows: Array = (filled[bits >> 6] << 6) + (bits & 63)
    return rows


class Bitsets:
    """Evaluates many conjunctions on the same rows, remembering the conditions that they share."""

    def __init__(self, *tables: tuple[Features, int], remembered: int | None = 1000) -> None:
        """Each table is its features and its length, and starts on a new word of the bitsets."""

        def evaluate(test: Condition) -> Array:
            masks = (features[test.column].passes(test) for features, _ in tables)
            return np.concatenate([packed(mask) for mask in masks])

        self._evaluate = lru_cache(remembered)(evaluate)
        self.all_rows = np.concatenate([packed(np.ones(size, dtype=bool)) for _, size in tables])

    def passing(self, when: Iterable[Condition]) -> Array:
        return reduce(np.bitwise_and, map(self._evaluate, when), self.all_rows)

    def outside(self, regions: Iterable[Region]) -> Array:
        """Return the rows that lie in none of these regions."""
        free = self.all_rows
        for region in regions:
            inside = self.passing(region.when)
            for when in region.unless:
                inside = inside & ~self.passing(when)
            free = free & ~inside
        return free

    def first_matches(self, rule_set: Rules) -> Array:
        """Return for each bit the position in `all_rules` of the first rule that its row passes."""
        positions, unanswered = np.zeros(64 * len(self.all_rows), dtype=np.intp), self.all_rows
        for position, rule in enumerate(rule_set.all_rules):
            answered = self.passing(rule.when) & unanswered
            unanswered = unanswered ^ answered
            positions[row_numbers(answered)] = position
        return positions


def first_matches(rule_set: Rules, features: Features, size: int) -> Array:
    """Return for each row the position in `all_rules` of the first rule that it passes."""
    return Bitsets((features, size)).first_matches(rule_set)[:size]


def fired(rule_set: Rules, features: Features, size: int) -> Array:
    """Return what `first_matches` does, but send rows down a tree, which is faster if it is big."""
    tree = rule_set.tree
    if not tree:
        return first_matches(rule_set, features, size)
    position_of = {rule.id: position for position, rule in enumerate(rule_set.all_rules)}
    positions, all_rows = np.zeros(size, dtype=np.intp), np.arange(size)
    todo = [(tree.nodes[0], all_rows)]
    while todo:
        node, rows = todo.pop()
        for child in node.children:
            assert child.test
            child_rows, rows = split_rows(features, child.test, rows)
            todo.append((child, child_rows))
        positions[rows] = position_of[node.rule.id]
    for rule in reversed(tree.added):  # these stand above the tree, and the first one wins
        positions[passing(features, rule.when, all_rows)] = position_of[rule.id]
    return positions
