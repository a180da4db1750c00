"""A rule set's pieces, in terms that mean the same for another rule set."""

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
    def __init__(self, rule_set: RuleSet, other: RuleSet) -> None:
        self.rule_set, self._theirs = rule_set, {column.name: column for column in other.inputs}
        self._test = aligned = cache(self._aligned)
        own = dict.fromkeys((*rule_set.inputs, *rule_set.used))
        self.columns = [replace(c, name=self.name(c.name)) for c in own]
        self.pieces = [
            piece._replace(
                box={test.column: test for test in map(aligned, piece.box.values())},
                avoid=[list(map(aligned, when)) for when in piece.avoid],
            )
            for piece in pieces(rule_set)
        ]
        self.of_rule: dict[str, list[Piece]] = defaultdict(list)
        for piece in self.pieces:
            self.of_rule[piece.rule.id].append(piece)
        self._in_order = [piece for piece in self.pieces if piece.node is None]
        self._at = {id(piece.node): piece for piece in self.pieces if piece.node}

    def name(self, own: str) -> str:
        return self._test(Condition(own)).column

    def _aligned(self, test: Condition) -> Condition:
        own = self.rule_set.column[test.column]
        if own.formula:  # a name may stand for another expression there
            raw = dict.fromkeys([*self._theirs, *(c.name for c in self.rule_set.inputs)])
            return replace(test, column=column_for(own.formula, raw, "input").name)
        theirs = self._theirs.get(own.name, own)
        if own.kind != theirs.kind:
            return replace(test, column=f"{own.name} ({own.kind})")
        markers = set(own.spelling.missing) - set(theirs.spelling.missing)
        if markers and own.kind == "nominal" and test.missing == test.only:
            return replace(test, values=tuple(sorted({*test.values, *markers})))
        return test

    def near(self, box: Box, space: Space) -> Iterator[Piece]:
        """The pieces that may overlap the box. In a tree, branches that miss it are not entered."""
        yield from self._in_order
        todo = list(self.rule_set.tree.nodes[:1]) if self.rule_set.tree else []
        while todo:
            node = todo.pop()
            if node.test and (test := self._test(node.test)).column in box:
                both = box[test.column] & test
                if not both.possible(space.column[test.column]):
                    continue
            if id(node) in self._at:
                yield self._at[id(node)]
            todo += reversed(node.children)
