"""What the pictures of a tree and of a list show."""

import heapq
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.rules.tree import Node, Tree

# What is unfolded at first fits one sheet of paper.
MOST_ENDS, MOST_DEPTH = 20, 5
HUES = 8


class Card(NamedTuple):
    node: Node
    folded: bool
    share: float  # of the root's rows
    later: float  # the share of its later siblings, which the line beside it still carries


class Palette:
    """The style of each answer, and the bar that sums up some rows."""

    def __init__(self, outcome: Outcome, means: tuple[float, float] = (0, 1)) -> None:
        self.outcome, self.means = outcome, means
        self.hues = {label: f"c{j % HUES}" for j, label in enumerate(outcome.classes)}
        if outcome.positive is not None:
            self.hues = dict.fromkeys(outcome.classes, "rest") | {outcome.positive: "case"}
            self.hues |= {
                own: "rest" if own == outcome.usual else "case" for own in outcome.actions
            }

    def hue(self, label: Label) -> str:
        return self.hues.get(label, "plain")

    def bar(self, evidence: Statistics) -> Mapping[str, float]:
        """The length of each hue's part, out of 1."""
        if self.outcome.SEGMENTS:
            (low, high), hue = self.means, "case" if self.hues else "c0"
            return {hue: (self.outcome.level(evidence) - low) / (high - low or 1)}
        parts: dict[str, float] = {}
        for label, share in self.outcome.shares(evidence).items():
            parts[self.hue(label)] = parts.get(self.hue(label), 0) + share
        return parts


def cards(tree: Tree, rows_of: Callable[[Node], int]) -> list[Card]:
    """In preorder."""
    unfolded, everything = _unfolded(tree, rows_of), rows_of(tree.nodes[0]) or 1
    later: dict[int, int] = {}
    for node in tree.nodes:
        rows = 0
        for child in reversed(node.children):
            later[id(child)], rows = rows, rows + rows_of(child)
    return [
        Card(
            node,
            bool(node.children) and id(node) not in unfolded,
            rows_of(node) / everything,
            later.get(id(node), 0) / everything,
        )
        for node in tree.nodes
    ]


def _unfolded(tree: Tree, rows_of: Callable[[Node], int]) -> set[int]:
    """The ids of the nodes with the most rows, as far as there is room."""
    root = tree.nodes[0]
    place = {id(node): j for j, node in enumerate(tree.nodes)}
    found, ends, waiting = set(), 1, [(0, 0)]
    while waiting:
        node = tree.nodes[heapq.heappop(waiting)[1]]
        fits = ends + len(node.children) - 1 <= MOST_ENDS and node.depth < MOST_DEPTH
        if node.children and (fits or node is root):
            found.add(id(node))
            ends += len(node.children) - 1
            for child in node.children:
                heapq.heappush(waiting, (-rows_of(child), place[id(child)]))
    return found
