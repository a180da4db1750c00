"""Restate a rule set's pieces, so that a column name means the same in another rule set."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from rulegen.model.analysis.pieces import Piece, pieces
from rulegen.model.language.notation import column_for
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Box, Space
from rulegen.model.ruleset import RuleSet


class Aligned:
    """The columns and pieces of `rule_set`, in terms that can be compared with `other`."""

    def __init__(self, rule_set: RuleSet, other: RuleSet) -> None:
        self.rule_set = rule_set
        self._other_inputs = {column.name: column for column in other.inputs}
        self._align = align = cache(self._aligned)
        self._align_all = cache(lambda when: tuple(map(align, when)))
        # Rules that are tried in turn come first. Those of a tree share the place after them.
        in_order = rule_set.body.in_order
        self.position = {rule.id: len(in_order) for rule in rule_set.all_rules}
        self.position |= {rule.id: j for j, rule in enumerate(in_order)}
        columns = dict.fromkeys((*rule_set.inputs, *rule_set.used))
        self.columns = [replace(column, name=self.shared_name(column.name)) for column in columns]
        self.pieces = [
            piece._replace(
                box={test.column: test for test in map(align, piece.box.values())},
                avoid=list(map(self._align_all, piece.avoid)),
            )
            for piece in pieces(rule_set)
        ]
        self.pieces_by_rule: dict[str, list[Piece]] = defaultdict(list)
        for piece in self.pieces:
            self.pieces_by_rule[piece.rule.id].append(piece)
        self._outside_tree = [piece for piece in self.pieces if piece.node is None]
        self._by_node = {piece.node.id: piece for piece in self.pieces if piece.node}

    def places_in(self, other: "Aligned") -> dict[str, float]:
        """Map each rule's id to the place where `other` first tries its conditions, or infinity."""
        places: dict[frozenset[Condition], int] = {}
        for j, rule in enumerate(other.rule_set.body.in_order):
            places.setdefault(frozenset(other._align_all(rule.when)), j)
        shared = dict.fromkeys(self.position, math.inf)
        for rule in self.rule_set.body.in_order:
            shared[rule.id] = places.get(frozenset(self._align_all(rule.when)), math.inf)
        return shared

    def shared_name(self, name: str) -> str:
        return self._align(Condition(name)).column

    def _aligned(self, test: Condition) -> Condition:
        column = self.rule_set.column[test.column]
        if column.formula:
            # The other rules may give this name to another formula, so the formula is the name.
            inputs = dict.fromkeys([*self._other_inputs, *(c.name for c in self.rule_set.inputs)])
            return replace(test, column=column_for(column.formula, inputs, "input").name)
        other = self._other_inputs.get(column.name, column)
        if column.kind != other.kind:
            return replace(test, column=f"{column.name} ({column.kind})")
        # A text that only these rules read as missing is an ordinary value to the others.
        markers = set(column.spelling.missing) - set(other.spelling.missing)
        if markers and column.kind == "nominal" and test.missing == test.only:
            return replace(test, values=tuple(sorted({*test.values, *markers})))
        return test

    def near(self, box: Box, space: Space) -> Iterator[Piece]:
        """Yield the pieces that may overlap the box, skipping the branches that cannot."""
        yield from self._outside_tree
        stack = list(self.rule_set.body.nodes[:1])
        while stack:
            node = stack.pop()
            if node.test and (test := self._align(node.test)).column in box:
                both = box[test.column] & test
                if not both.possible(space.column[test.column]):
                    continue
            if node.id in self._by_node:
                yield self._by_node[node.id]
            stack += reversed(node.children)
