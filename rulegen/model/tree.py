"""A decision tree, with the rules and fallbacks that say the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition, merge, uncovered
from rulegen.model.outcomes import Answered, Evidence, total
from rulegen.model.rules import Rule

When = tuple[Condition, ...]


class NodeSpec(NamedTuple):
    """What must be said of each node, in preorder, to build a tree. The rest follows."""

    depth: int
    test: Condition | None  # None at the root
    then: Label
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class Node:
    depth: int
    test: Condition | None
    then: Label
    evidence: Evidence
    when: When  # the path from the root, merged
    escape: Condition | None  # what can arrive here and fit no branch
    rule: Rule  # answers a row that stops here: a leaf's own rule, or a fallback
    leaves: int
    # Left out of comparisons, so that nothing about a deep tree needs recursion.
    children: tuple["Node", ...] = field(compare=False, repr=False)

    @property
    def column(self) -> str:
        """The column that an inner node splits on."""
        test = self.children[0].test
        assert test
        return test.column


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]  # in preorder
    rules: tuple[Rule, ...]  # one for each leaf; they never overlap
    fallbacks: tuple[Rule, ...]  # deepest first, each with the evidence of its whole node
    ordered: ClassVar[bool] = False

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules whose evidence is of the rows that they answer."""
        return self.rules

    @property
    def answered(self) -> Answered:
        """Recounted rows may stop inside the tree: a node answers what its children do not."""
        return [
            (node.then, node.evidence - total(child.evidence for child in node.children))
            if node.children
            else (node.then, node.evidence)
            for node in self.nodes
        ]


def build_tree(
    specs: Sequence[NodeSpec],
    columns: Mapping[str, Column],
    named: Sequence[Rule] = (),
    every_fallback: bool = False,
) -> Tree:
    """`named` lends ids, names and notes to the rules and then the fallbacks, in order.

    With `every_fallback`, a node has its own even where the one above gives the same label, as a
    direction needs it to have its own rate.
    """
    children = _children(specs)
    paths = _paths(specs, children)
    escapes = [
        _escape([specs[child].test for child in own], path, columns) if own else None
        for own, path in zip(children, paths)
    ]
    catchers = _catchers(specs, children, escapes, every_fallback)
    leaves = [j for j, own in enumerate(children) if not own]
    catching = sorted(set(catchers), key=lambda j: (-specs[j].depth, j))
    lenders = iter(named)

    def rules_at(prefix: str, places: list[int]) -> dict[int, Rule]:
        rules = {}
        for number, j in enumerate(places, 1):
            rule = Rule(f"{prefix}{number}", paths[j], specs[j].then, specs[j].evidence)
            lender = next(lenders, None)
            rules[j] = rule
            if lender:
                rules[j] = replace(lender, when=rule.when, then=rule.then, evidence=rule.evidence)
        return rules

    rules, fallbacks = rules_at("R", leaves), rules_at("F", catching)
    nodes: dict[int, Node] = {}
    for j in reversed(range(len(specs))):
        below = tuple(nodes[child] for child in children[j])
        rule = fallbacks[catchers[j]] if below else rules[j]
        size = sum(child.leaves for child in below) or 1
        nodes[j] = Node(*specs[j], paths[j], escapes[j], rule, size, below)
    return Tree(tuple(reversed(nodes.values())), tuple(rules.values()), tuple(fallbacks.values()))


def _children(specs: Sequence[NodeSpec]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in specs]
    ancestors: list[int] = []
    for j, spec in enumerate(specs):
        ancestors[spec.depth :] = [j]
        if spec.depth:
            children[ancestors[-2]].append(j)
    return children


def _paths(specs: Sequence[NodeSpec], children: list[list[int]]) -> list[When]:
    paths: list[When] = [()] * len(specs)
    for parent, own in enumerate(children):
        for child in own:
            paths[child] = merge(filter(None, [*paths[parent], specs[child].test]))
    return paths


def _escape(
    tests: Sequence[Condition | None], path: When, columns: Mapping[str, Column]
) -> Condition | None:
    rest = uncovered(filter(None, tests))
    rest = next((test & rest for test in path if test.column == rest.column), rest)
    return rest if rest.possible(columns[rest.column].kind) else None


def _catchers(
    specs: Sequence[NodeSpec],
    children: list[list[int]],
    escapes: list[Condition | None],
    every: bool,
) -> list[int]:
    """For each node, the node whose fallback answers a row that stops there.

    A node needs its own only if rows can stop at it and the one above would answer otherwise.
    """
    catchers = [0] * len(specs)
    for parent, own in enumerate(children):
        above = catchers[parent]
        for child in own:
            differs = escapes[child] and (every or specs[child].then != specs[above].then)
            catchers[child] = child if differs else above
    return catchers


def is_partition(specs: Sequence[NodeSpec]) -> bool:
    """Whether each split tests one column with disjoint branches, as `uncovered` assumes."""
    splits = ([test for j in own if (test := specs[j].test)] for own in _children(specs))
    return all(_disjoint(tests) for tests in splits if tests)


def _disjoint(tests: list[Condition]) -> bool:
    if len({test.column for test in tests}) > 1 or sum(test.missing for test in tests) > 1:
        return False
    if all(test.only for test in tests):
        values = [value for test in tests for value in test.values]
        return len(set(values)) == len(values)
    present = [replace(test, missing=False) for test in tests if test.values or not test.only]
    others = [replace(test, missing=False) for test in present[0].opposites()]
    return present[1:] == [test for test in others if test.values or not test.only]
