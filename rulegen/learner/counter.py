"""The questions that a learner may ask of a table. NumPy or a database answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from rulegen.data.raw import Array
from rulegen.data.table import Table
from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition
from rulegen.model.rules import Counts, RuleSet

# Where an ordered column is bucketed, the value with `seen` of its `present` rows at or below it
# goes to bucket ceil(seen * BUCKETS / present). Columns with no more values than this stay exact.
BUCKETS = 255


@dataclass(eq=False, slots=True)
class Branch:
    """A node, which is the rows that pass every test from the root down to it."""

    parent: "Branch | None"
    test: Condition | None
    counts: Array
    depth: int = 0
    # The alternatives taken on the way. Branches of one depth and layer share no row.
    layer: tuple[int, ...] = ()
    splits: list[list["Branch"]] = field(default_factory=list)  # alternatives; pruning keeps one

    @property
    def children(self) -> list["Branch"]:
        return self.splits[0] if self.splits else []

    def add(self, parts: Sequence[tuple[Condition, Array]]) -> list["Branch"]:
        layer = (*self.layer, self.depth, len(self.splits)) if self.splits else self.layer
        self.splits.append([Branch(self, *part, self.depth + 1, layer) for part in parts])
        return self.splits[-1]

    def path(self) -> list[Condition]:
        tests, branch = [], self
        while branch.parent and branch.test:
            tests.append(branch.test)
            branch = branch.parent
        return tests[::-1]


def preorder(root: Branch) -> Iterator[Branch]:
    todo = [root]
    while todo:
        node = todo.pop()
        yield node
        todo += reversed(node.children)


def levels(roots: Sequence[Branch]) -> list[list[Branch]]:
    found = [list(roots)]
    while below := [child for node in found[-1] for split in node.splits for child in split]:
        found.append(below)
    return found


@dataclass(frozen=True, eq=False)
class Domain:
    """A column's buckets in order. The missing rows are one more, after the last."""

    column: Column
    low: Array
    high: Array  # `low` itself where each bucket is one value

    @property
    def ordered(self) -> bool:
        return self.column.kind in ("numeric", "date")


@dataclass(frozen=True)
class Tally:
    """The buckets that hold rows, for some nodes and every column.

    The cells of one node and column stand together, in bucket order.
    """

    nodes: Sequence[Branch]
    node: Array
    column: Array
    bucket: Array
    counts: Array  # classes by cells


@dataclass(frozen=True)
class Ask:
    """One column at one node, value by value; only `low <= x <= high` if those are given."""

    node: Branch
    column: str
    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class Answer:
    values: list[Any]  # sorted, with None last for the missing rows
    counts: Array  # classes by values


class Counter(Protocol):
    domains: Sequence[Domain]
    totals: Array

    def count(self, nodes: Sequence[Branch]) -> Iterator[Tally]:
        """Rows by class, bucket and column, in runs of nodes small enough to work on."""

    def exact(self, asks: Sequence[Ask]) -> list[Answer]: ...


@dataclass(frozen=True)
class Profile:
    column: Column
    distinct: int
    present: int
    span: float | None  # from the lowest value to the highest, where all are whole numbers


class Dataset(Protocol):
    """A table to learn from, wherever it is."""

    @property
    def target(self) -> str: ...
    @property
    def classes(self) -> tuple[Label, ...]: ...
    @property
    def target_by_default(self) -> bool: ...
    @property
    def insisted(self) -> frozenset[str]: ...
    @property
    def profiles(self) -> Sequence[Profile]: ...

    def narrowed(
        self, keep: Sequence[str], classes: tuple[Label, ...], position: Sequence[int]
    ) -> "Dataset":
        """Only these columns, with each class moved to its position in `classes`."""

    def counter(self, bucketed: bool) -> Counter: ...

    def sample(self) -> Table:
        """Rows, for the learners that need them. A database gives a bounded number."""

    def tally(self, rule_set: RuleSet) -> list[Counts]:
        """The rows of each class that each rule and fallback answers."""


def runs(nodes: Sequence[Branch], domains: Sequence[Domain]) -> Iterator[Sequence[Branch]]:
    """Cut a level so that no tally outgrows the processor's cache by much."""
    buckets = sum(len(domain.low) + 1 for domain in domains)
    start = size = 0
    for end, node in enumerate(nodes, 1):
        size += min(buckets, int(node.counts.sum()) * len(domains)) * len(node.counts)
        if size > 500_000 or end == len(nodes):
            yield nodes[start:end]
            start, size = end, 0
