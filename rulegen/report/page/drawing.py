"""What the pictures of a tree and of a list show."""

import heapq
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.columns.column import Label
from rulegen.model.language.words import share_of
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.rules.tree import Node, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.report.listing import Entry

HUES = 8


class Room(NamedTuple):
    """How much of a tree is unfolded at first."""

    tips: int  # leaves and folded nodes
    depth: int


SHEET = Room(tips=20, depth=5)  # what fits one sheet of paper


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
            # An action may approve as well as decline, so none gets the colour of the cases.
            for j, action in enumerate(outcome.actions):
                self.hues[action] = "rest" if action == outcome.usual else f"c{j % HUES}"

    def caption(self, statistics: Statistics, label: Label | None = None) -> str:
        """Say in a few words what the bar of these rows shows, or the share of one class."""
        if label is None:
            return wording(self.outcome).caption(statistics)
        return share_of(self.outcome.shares(statistics)[label], label)

    def commonest(self, statistics: Statistics | None) -> Label | None:
        """Return the class that the caption names, if that depends on the rows."""
        if self.outcome.SEGMENTS or not (statistics and statistics.rows):
            return None
        shares = self.outcome.shares(statistics)
        return max(shares, key=shares.__getitem__)

    def hue(self, label: Label) -> str:
        return self.hues.get(label, "plain")

    def bar(self, statistics: Statistics) -> Mapping[str, float]:
        """Return the length of each hue's part, out of 1."""
        if self.outcome.SEGMENTS:
            (low, high), hue = self.means, "case" if self.hues else "c0"
            return {hue: (self.outcome.level(statistics) - low) / (high - low or 1)}
        parts: dict[str, float] = {}
        for label, share in self.outcome.shares(statistics).items():
            parts[self.hue(label)] = parts.get(self.hue(label), 0) + share
        return parts


def palette(rule_set: RuleSet) -> Palette:
    """Choose the scale of the bars. A mean's starts at zero, or at the lowest negative mean."""
    outcome = rule_set.outcome
    if outcome.classes:
        return Palette(outcome)
    statistics = filter(None, map(rule_set.statistics, rule_set.all_rules))
    means = [0, *map(outcome.level, statistics)]
    return Palette(outcome, (min(means), max(means)))


def marks(entry: Entry) -> list[str]:
    """Name the listing's judgements of a rule, as pages show them."""
    applies = {
        "wrong": entry.wrong,
        "weak": entry.weak and not entry.wrong,
        "decayed": entry.decayed,
    }
    return [mark for mark in applies if applies[mark]]


def cards(tree: Tree, rows_of: Callable[[Node], int], room: Room = SHEET) -> list[Card]:
    """Return a card for each node, in preorder."""
    unfolded, all_rows = _unfolded(tree, rows_of, room), rows_of(tree.nodes[0]) or 1
    later: dict[str, int] = {}
    for node in tree.nodes:
        rows = 0
        for child in reversed(node.children):
            later[child.id], rows = rows, rows + rows_of(child)
    folded = {node.id for node in tree.nodes if node.children} - unfolded
    return [
        Card(node, node.id in folded, rows_of(node) / all_rows, later.get(node.id, 0) / all_rows)
        for node in tree.nodes
    ]


def _unfolded(tree: Tree, rows_of: Callable[[Node], int], room: Room) -> set[str]:
    """Return the ids of the nodes to show open: the largest first, as far as there is room."""
    place = {node.id: j for j, node in enumerate(tree.nodes)}
    unfolded, tips, largest_first = set(), 1, [(0, 0)]
    while largest_first:
        node = tree.nodes[heapq.heappop(largest_first)[1]]
        fits = tips + len(node.children) - 1 <= room.tips and node.depth < room.depth
        if node.children and (fits or node is tree.nodes[0]):
            unfolded.add(node.id)
            tips += len(node.children) - 1
            for child in node.children:
                heapq.heappush(largest_first, (-rows_of(child), place[child.id]))
    return unfolded
