"""What the cards of the workbench's tree say, and the colour that they have from afar."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulegen.emit import captions
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.report.page import drawing
from rulegen.workbench.inspection import comparison
from rulegen.workbench.marks import MARKS, Mark, warnings_of
from rulegen.workbench.steps import Step

LONG_TEST = 48  # characters; a longer test may be cut short


class Line(NamedTuple):
    """A card's rows on one side."""

    side: str
    rows: int
    figure: str
    bar: Mapping[str, float]


class Face(NamedTuple):
    test: Sequence[str]  # in pieces that a line should not break; none for an added rule
    label: Label | None  # the class that its figures are of, where that differs between cards
    lines: Sequence[Line]
    hue: str
    strength: float  # of its colour, from 0 to 1
    stopped: Mapping[str, int]  # by side, the rows that fit none of its branches
    warnings_below: Mapping[Mark, int]  # so that folding hides none

    @property
    def is_long(self) -> bool:
        return len(" ".join(self.test)) > LONG_TEST


def figure_name(outcome: Outcome) -> str:
    """Name the figure that every card shows."""
    return comparison.level_name(outcome) or "Share of the commonest class"


def faces(step: Step) -> dict[str, Face]:
    """Describe each node and added rule, by its id."""
    rule_set, outcome = step.rule_set, step.rule_set.outcome
    parts: list[Node | Rule] = [*rule_set.body.added, *rule_set.body.nodes]
    descriptions = comparison.describe_parts(step, parts)
    names_class = comparison.level_name(outcome) is None
    palette, colours = drawing.palette(rule_set), _colours(rule_set, parts)
    branches, below = captions.branches(rule_set), _warnings_below(step)
    described = {}
    for part, sides in zip(parts, descriptions):
        lines = [
            Line(name, side.rows, side.figure, side.bar) for name, side in zip(step.sides, sides)
        ]
        test = re.split(r"(?<![<>≤≥]) ", branches[part.id]) if part.id in branches else []
        hue, strength = colours.get(part.id, ("rest", 0))
        stopped = _stopped(step, part) if isinstance(part, Node) and part.children else {}
        label = palette.commonest(rule_set.statistics(part)) if names_class else None
        warnings = below.get(part.id, Counter())
        described[part.id] = Face(test, label, lines, hue, strength, stopped, warnings)
    return described


def _colours(rule_set: RuleSet, parts: Sequence[Node | Rule]) -> dict[str, tuple[str, float]]:
    """Return each part's hue and its strength. The highest figure gets the strongest colour."""
    outcome, palette = rule_set.outcome, drawing.palette(rule_set)
    labels: dict[str, Label | None] = {}
    levels = {}
    for part in parts:
        if (statistics := rule_set.statistics(part)) and statistics.rows:
            label = comparison.tracked_class(outcome)
            labels[part.id] = palette.commonest(statistics) if label is None else label
            levels[part.id] = comparison.level(outcome, statistics, labels[part.id])
    high = max(levels.values(), default=0)
    low = 0 if outcome.classes else min(levels.values(), default=0)
    return {
        key: (
            "c0" if label is None else palette.hue(label),
            (levels[key] - low) / (high - low or 1),
        )
        for key, label in labels.items()
    }


def _stopped(step: Step, node: Node) -> dict[str, int]:
    """Count the rows that reach an inner node and fit none of its branches, on each side."""
    counts = {
        name: side.volume(node) - sum(map(side.volume, node.children))
        for name, side in step.sides.items()
        if all(map(side.statistics, (node, *node.children)))
    }
    return {name: rows for name, rows in counts.items() if rows}


def _warnings_below(step: Step) -> dict[str, Counter[Mark]]:
    """Count the rules under each inner node that have each kind of warning."""
    general = {mark.name: mark for mark in MARKS}
    counts: dict[str, Counter[Mark]] = {}
    for node in reversed(step.rule_set.body.nodes):
        counts[node.id] = Counter()
        for child in node.children:
            counts[node.id].update(counts[child.id])
            counts[node.id].update(general[mark.name] for mark in warnings_of(step, child.id))
    return counts
