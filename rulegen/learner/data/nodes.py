"""The tree while it is grown and pruned."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.predicates.conditions import Condition

Split = list[tuple[Condition, Array]]  # each branch's test, and the sums of its rows


@dataclass(eq=False, slots=True)
class GrowingNode:
    """The rows that pass every test from the root down to here.

    It may be split in several alternative ways, of which pruning keeps one.
    """

    parent: "GrowingNode | None"
    test: Condition | None
    sums: Array
    depth: int = 0
    # The depth and index of each alternative split on its path, other than a node's first. Nodes
    # with the same depth and detour share no row.
    detour: tuple[int, ...] = ()
    splits: list[list["GrowingNode"]] = field(default_factory=list)
    bounds: tuple[float, float] = (-math.inf, math.inf)  # monotonic limits on its rate or mean
    pinned: bool = False  # pruning must leave it split
    rivals: Sequence[str] = ()  # in a wide table, the columns that would split it best

    @property
    def children(self) -> list["GrowingNode"]:
        return self.splits[0] if self.splits else []

    @property
    def column(self) -> str:
        """The column that its own test is on."""
        assert self.test
        return self.test.column

    def add(self, split: Split) -> list["GrowingNode"]:
        detour = (*self.detour, self.depth, len(self.splits)) if self.splits else self.detour
        self.splits.append([GrowingNode(self, *part, self.depth + 1, detour) for part in split])
        return self.splits[-1]

    def path(self) -> list[Condition]:
        tests, node = [], self
        while node.parent and node.test:
            tests.append(node.test)
            node = node.parent
        return tests[::-1]


Pruning = Mapping[GrowingNode, list[GrowingNode]]  # the children that each node keeps


def sums_of(nodes: Sequence[GrowingNode]) -> Array:
    """Return the nodes' sums side by side, shape (sums, nodes)."""
    return np.array([node.sums for node in nodes]).T


def preorder(root: GrowingNode, kept: Pruning | None = None) -> Iterator[GrowingNode]:
    todo = [root]
    while todo:
        node = todo.pop()
        yield node
        todo += reversed(node.children if kept is None else kept[node])


def leaves_of(root: GrowingNode, kept: Pruning | None = None) -> list[GrowingNode]:
    """Return the leaves from right to left."""
    nodes = reversed(list(preorder(root, kept)))
    return [node for node in nodes if not (node.children if kept is None else kept[node])]


def levels(roots: Sequence[GrowingNode]) -> list[list[GrowingNode]]:
    """Return the nodes of each depth, including those of every alternative split."""
    by_depth = [list(roots)]
    while below := [child for node in by_depth[-1] for split in node.splits for child in split]:
        by_depth.append(below)
    return by_depth


def pruned_copy(root: GrowingNode, kept: Pruning) -> GrowingNode:
    copies = {root: replace(root, splits=[])}
    for node in preorder(root, kept):
        if kept[node]:
            split = [(child.test, child.sums) for child in kept[node] if child.test]
            copies.update(zip(kept[node], copies[node].add(split)))
    return copies[root]
