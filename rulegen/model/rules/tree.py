"""A decision tree, with the rules and fallbacks that say the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import ClassVar, NamedTuple

from rulegen.model.columns.column import Column, Label
from rulegen.model.predicates.conditions import Condition, merge, uncovered
from rulegen.model.rules.rule import Body, Role, Rule

When = tuple[Condition, ...]


class NodeSpec(NamedTuple):
    """What must be said of each node, in preorder, to build a tree. The rest follows."""

    depth: int
    test: Condition | None  # None at the root
    then: Label
    # A node that was in a tree before keeps its id, and its rules keep their ids, names and notes.
    id: str = ""
    rule: Rule | None = None
    fallback: Rule | None = None
    # It has no fallback of its own while the one above gives the same answer. Trees that were
    # saved like that must keep their ids and fingerprints.
    shares_fallback: bool = False


@dataclass(frozen=True, slots=True)
class Node:
    id: str  # N1, N2… for an inner node, and its rule's id for a leaf
    depth: int
    test: Condition | None
    then: Label
    when: When  # the path from the root, merged
    escape: Condition | None  # passes what can arrive here and fit no branch
    rule: Rule  # answers a row that stops here: a leaf's rule, or the nearest fallback
    fallback: Rule | None  # None where it shares the fallback of a node above
    leaves: int
    # Left out of comparisons, so that nothing about a deep tree needs recursion.
    children: tuple["Node", ...] = field(compare=False, repr=False)

    @property
    def column(self) -> str:
        """The column that an inner node splits on."""
        test = self.children[0].test
        assert test
        return test.column

    def below(self) -> Iterator["Node"]:
        """This node and all the nodes under it, in preorder."""
        todo = [self]
        while todo:
            yield (node := todo.pop())
            todo += reversed(node.children)

    @property
    def spec(self) -> NodeSpec:
        if self.children:
            spec = NodeSpec(self.depth, self.test, self.then, self.id, fallback=self.fallback)
            return spec._replace(shares_fallback=self.fallback is None)
        return NodeSpec(self.depth, self.test, self.then, rule=self.rule, fallback=self.fallback)


@dataclass(frozen=True)
class Tree(Body):
    nodes: tuple[Node, ...]  # in preorder
    fallbacks: tuple[Rule, ...]  # deepest first
    added: tuple[Rule, ...] = ()  # by a person, and tried first; the nodes count the other rows

    ordered: ClassVar[bool] = False
    ends_in_default: ClassVar[bool] = False

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return self.added + tuple(node.rule for node in self.nodes if not node.children)

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules that have figures of their own in a listing."""
        return self.rules

    @property
    def in_order(self) -> tuple[Rule, ...]:
        """The rules that can take rows from those after them. Leaves never overlap."""
        return self.added

    @cached_property
    def node(self) -> dict[str, Node]:
        return {node.id: node for node in self.nodes}

    def above(self, node: Node) -> list[Node]:
        """The nodes on the way from the root down to this one, without it."""
        by_depth = {each.depth: each for each in self.nodes[: self.nodes.index(node)]}
        return [by_depth[depth] for depth in range(node.depth)]

    def replacing(self, node: Node, subtree: Sequence[NodeSpec]) -> list[NodeSpec]:
        """The specs of this tree with another subtree in place of one node's."""
        specs = [each.spec for each in self.nodes]
        start = self.nodes.index(node)
        specs[start : start + len(list(node.below()))] = subtree
        return specs


def build_tree(
    specs: Sequence[NodeSpec],
    columns: Mapping[str, Column],
    *,
    unknown: Label | None = None,
    rule_numbers: Iterator[int] | None = None,
    node_numbers: Iterator[int] | None = None,
) -> Tree:
    """Work out each node's path, rule and fallback. New ids take the numbers, or count from 1.

    A node where rows can stop has its own fallback, so that they get that node's figures.
    With `unknown` the whole tree has a single fallback, which gives that answer.
    """
    children = children_of(specs)
    paths = paths_of(specs, children)
    escapes = [
        _escape([specs[child].test for child in branches], path, columns) if branches else None
        for branches, path in zip(children, paths)
    ]
    catchers = _catchers(specs, children, escapes) if unknown is None else [0] * len(specs)

    leaf_numbers, fallback_numbers = rule_numbers or count(1), rule_numbers or count(1)
    node_numbers = node_numbers or count(1)
    leaf_rules, fallbacks, ids = {}, {}, []
    for j, spec in enumerate(specs):
        if children[j]:
            ids.append(spec.id or f"N{next(node_numbers)}")
        else:
            rule = spec.rule or Rule(f"R{next(leaf_numbers)}", (), spec.then)
            leaf_rules[j] = replace(rule, when=paths[j], then=spec.then)
            ids.append(rule.id)
    for j in sorted(set(catchers), key=lambda j: (-specs[j].depth, j)):
        then = specs[j].then if unknown is None else unknown
        rule = specs[j].fallback or Rule(f"F{next(fallback_numbers)}", (), then, Role.FALLBACK)
        fallbacks[j] = replace(rule, when=paths[j], then=then)

    nodes: dict[int, Node] = {}
    for j, spec in reversed(list(enumerate(specs))):
        below = tuple(nodes[child] for child in children[j])
        nodes[j] = Node(
            ids[j],
            spec.depth,
            spec.test,
            spec.then,
            when=paths[j],
            escape=escapes[j],
            rule=fallbacks[catchers[j]] if below else leaf_rules[j],
            fallback=fallbacks.get(j),
            leaves=sum(child.leaves for child in below) or 1,
            children=below,
        )
    return Tree(tuple(reversed(nodes.values())), tuple(fallbacks.values()))


def children_of(specs: Sequence[NodeSpec]) -> list[list[int]]:
    """Return the positions of each node's children."""
    children: list[list[int]] = [[] for _ in specs]
    ancestors: list[int] = []
    for j, spec in enumerate(specs):
        ancestors[spec.depth :] = [j]
        if spec.depth:
            children[ancestors[-2]].append(j)
    return children


def paths_of(specs: Sequence[NodeSpec], children: list[list[int]]) -> list[When]:
    """Return each node's conditions from the root, merged."""
    paths: list[When] = [()] * len(specs)
    for parent, branches in enumerate(children):
        for child in branches:
            paths[child] = merge(filter(None, [*paths[parent], specs[child].test]))
    return paths


def _escape(
    tests: Sequence[Condition | None], path: When, columns: Mapping[str, Column]
) -> Condition | None:
    rest = uncovered(filter(None, tests))
    rest = next((test & rest for test in path if test.column == rest.column), rest)
    return rest if rest.possible(columns[rest.column]) else None


def _catchers(
    specs: Sequence[NodeSpec], children: list[list[int]], escapes: list[Condition | None]
) -> list[int]:
    """For each node, the node whose fallback answers a row that stops there."""
    catchers = [0] * len(specs)
    for parent, branches in enumerate(children):
        above = catchers[parent]
        for child in branches:
            spec = specs[child]
            needs_its_own = (
                not spec.shares_fallback or spec.fallback or spec.then != specs[above].then
            )
            catchers[child] = child if escapes[child] and needs_its_own else above
    return catchers


def is_partition(specs: Sequence[NodeSpec]) -> bool:
    """Whether each split tests one column with disjoint branches, as `uncovered` assumes."""
    splits = (
        [test for j in branches if (test := specs[j].test)] for branches in children_of(specs)
    )
    return all(_disjoint(tests) for tests in splits if tests)


def _disjoint(tests: list[Condition]) -> bool:
    if len({test.column for test in tests}) > 1 or sum(test.missing for test in tests) > 1:
        return False
    if all(test.only for test in tests):
        values = [value for test in tests for value in test.values]
        return len(set(values)) == len(values)
    present = [replace(test, missing=False) for test in tests if test.values or not test.only]
    if all(test.bounded and not test.values for test in present):
        # Each range must start where another ends, so that together they cover every value.
        present.sort(key=lambda test: (test.above is not None, test.above))
        starts, ends = [test.above for test in present], [test.up_to for test in present]
        return [*starts, None] == [None, *ends] and None not in ends[:-1]
    others = [replace(test, missing=False) for test in present[0].opposites()]
    return present[1:] == [test for test in others if test.values or not test.only]
