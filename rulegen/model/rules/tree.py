"""A decision tree, with the rules and fallbacks that say the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import ClassVar, NamedTuple

from rulegen.model.columns.column import Column, Label
from rulegen.model.outcomes.base import Answered, Statistics, total
from rulegen.model.predicates.conditions import Condition, merge, uncovered
from rulegen.model.rules.rule import Role, Rule

When = tuple[Condition, ...]


class NodeSpec(NamedTuple):
    """What must be said of each node, in preorder, to build a tree. The rest follows."""

    depth: int
    test: Condition | None  # None at the root
    then: Label
    evidence: Statistics | None
    # These lend their ids, names and notes to the node's rule and to its fallback.
    rule: Rule | None = None
    fallback: Rule | None = None
    steered: bool = False  # a person chose its split, or that it has none


@dataclass(frozen=True, slots=True)
class Node:
    depth: int
    test: Condition | None
    then: Label
    evidence: Statistics | None
    when: When  # the path from the root, merged
    escape: Condition | None  # what can arrive here and fit no branch
    rule: Rule  # answers a row that stops here: a leaf's own rule, or a fallback
    fallback: Rule | None  # its own
    leaves: int
    # Left out of comparisons, so that nothing about a deep tree needs recursion.
    children: tuple["Node", ...] = field(compare=False, repr=False)
    steered: bool = False

    @property
    def column(self) -> str:
        """The column that an inner node splits on."""
        test = self.children[0].test
        assert test
        return test.column

    def below(self) -> Iterator["Node"]:
        """It and all the nodes under it, in preorder."""
        todo = [self]
        while todo:
            yield (node := todo.pop())
            todo += reversed(node.children)

    @property
    def spec(self) -> NodeSpec:
        own = None if self.children else self.rule
        given = self.depth, self.test, self.then, self.evidence
        return NodeSpec(*given, own, self.fallback, self.steered)


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]  # in preorder
    fallbacks: tuple[Rule, ...]  # deepest first, each with the evidence of its whole node
    added: tuple[Rule, ...] = ()  # by a person, and tried first; the nodes count the other rows
    ordered: ClassVar[bool] = False
    ends_in_default: ClassVar[bool] = False

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return self.added + tuple(node.rule for node in self.nodes if not node.children)

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules whose evidence is of the rows that they answer."""
        return self.rules

    @cached_property
    def answered(self) -> Answered | None:
        """Recounted rows may stop inside the tree: a node answers what its children do not."""
        if not all([rule.evidence for rule in self.added] + [n.evidence for n in self.nodes]):
            return None
        found = [(rule.then, rule.evidence) for rule in self.added if rule.evidence]
        for node in self.nodes:
            own, *below = (part.evidence for part in (node, *node.children) if part.evidence)
            found.append((node.rule.then, own - total(below) if below else own))
        return found


def build_tree(
    specs: Sequence[NodeSpec],
    columns: Mapping[str, Column],
    every_fallback: bool = False,
    unknown: Label | None = None,
    numbers: Iterator[int] | None = None,
) -> Tree:
    """With `every_fallback` a node has its own, even where the one above gives the same label.

    With `unknown` there is just one, which gives that. New ids take `numbers`, or count from 1.
    """
    children = _children(specs)
    paths = _paths(specs, children)
    escapes = [
        _escape([specs[child].test for child in own], path, columns) if own else None
        for own, path in zip(children, paths)
    ]
    catchers = [0] * len(specs)
    if unknown is None:
        catchers = _catchers(specs, children, escapes, every_fallback)

    def rule_at(j: int, lender: Rule | None, role: Role, counter: Iterator[int]) -> Rule:
        prefix = "R" if role is Role.LEARNED else "F"
        then = specs[j].then if role is Role.LEARNED or unknown is None else unknown
        rule = lender or Rule(f"{prefix}{next(numbers or counter)}", (), then, None, role)
        return replace(rule, when=paths[j], then=then, evidence=specs[j].evidence)

    counters = count(1), count(1)
    rules = {
        j: rule_at(j, specs[j].rule, Role.LEARNED, counters[0])
        for j, own in enumerate(children)
        if not own
    }
    catching = sorted(set(catchers), key=lambda j: (-specs[j].depth, j))
    fallbacks = {j: rule_at(j, specs[j].fallback, Role.FALLBACK, counters[1]) for j in catching}
    nodes: dict[int, Node] = {}
    for j in reversed(range(len(specs))):
        below = tuple(nodes[child] for child in children[j])
        rule = fallbacks[catchers[j]] if below else rules[j]
        size = sum(child.leaves for child in below) or 1
        nodes[j] = Node(
            *specs[j][:4],
            paths[j],
            escapes[j],
            rule,
            fallbacks.get(j),
            size,
            below,
            specs[j].steered,
        )
    return Tree(tuple(reversed(nodes.values())), tuple(fallbacks.values()))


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
    return rest if rest.possible(columns[rest.column]) else None


def _catchers(
    specs: Sequence[NodeSpec],
    children: list[list[int]],
    escapes: list[Condition | None],
    every: bool,
) -> list[int]:
    """For each node, the node whose fallback answers a row that stops there.

    A node needs its own only if rows can stop at it and the one above would answer otherwise.
    One that it has already stays, as a person may have named it.
    """
    catchers = [0] * len(specs)
    for parent, own in enumerate(children):
        above = catchers[parent]
        for child in own:
            spec = specs[child]
            own_answer = every or spec.fallback or spec.then != specs[above].then
            catchers[child] = child if escapes[child] and own_answer else above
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
