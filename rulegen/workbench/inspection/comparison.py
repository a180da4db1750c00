"""Sets of rows, each described on the training rows and on the holdout."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.columns.column import Label
from rulegen.model.language.words import amount, percent, share_of, word
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.report.page.drawing import Palette
from rulegen.workbench.steps import Step

# Like every sequence of sides here, it has the training rows first, and then any holdout.
Sides = Sequence[Statistics]


class Description(NamedTuple):
    rows: int  # with or without an outcome
    outcome: str  # as in "38.4% yes" or "mean 1,250"
    figure: str  # the number in that text
    bar: Mapping[str, float]  # the length of each hue, out of 1


def counted_sides(step: Step) -> list[RuleSet]:
    """Return the rules as counted on the training rows, and on the holdout if there is one."""
    return [step.rule_set, *filter(None, [step.on_holdout])]


def statistics_of(step: Step, part: Rule | Node) -> Sides:
    return [side.statistics(part) or side.outcome.empty for side in counted_sides(step)]


def tracked_class(outcome: Outcome) -> Label | None:
    """Return the one class whose share sums up any rows, if there is such a class."""
    if outcome.positive is None and len(outcome.classes) == 2:
        return outcome.classes[1]
    return outcome.positive


def level_name(outcome: Outcome) -> str | None:
    """Name the one figure that sums up any rows. With many classes there is none."""
    if (label := tracked_class(outcome)) is not None:
        return f"Share with {word(outcome.target)} = {word(label)}"
    if outcome.classes:
        return None
    return f"{'Rate of' if outcome.exposure else 'Mean'} {word(outcome.target)}"


def level(outcome: Outcome, statistics: Statistics, label: Label | None) -> float:
    """Return the share of a class, or without one the mean."""
    return outcome.level(statistics) if label is None else outcome.shares(statistics)[label]


def describe(outcomes: Sequence[Outcome], row_sets: Sequence[Sides]) -> list[list[Description]]:
    """Describe each set of rows on each side. All the bars share one scale."""
    levels = [
        outcome.level(statistics)
        for sides in row_sets
        for outcome, statistics in zip(outcomes, sides)
        if outcome.SEGMENTS and statistics.rows
    ]
    scale = (0, 1) if outcomes[0].classes else (min([0, *levels]), max([0, *levels]))
    palettes = [Palette(outcome, scale) for outcome in outcomes]
    descriptions = []
    for sides in row_sets:
        label = tracked_class(outcomes[0])
        if label is None and outcomes[0].classes and sides[0].rows:
            shares = outcomes[0].shares(sides[0])
            label = max(shares, key=shares.__getitem__)  # so that both sides name the same class
        descriptions.append([_describe(*side, label) for side in zip(palettes, sides)])
    return descriptions


def _describe(palette: Palette, statistics: Statistics, label: Label | None) -> Description:
    outcome = palette.outcome
    if not statistics.rows:
        text = "unknown" if statistics.volume else "–"
        return Description(statistics.volume, text, text, {})
    value = level(outcome, statistics, label)
    if label is None:
        text, figure = wording(outcome).caption(statistics), amount(value, 3)
    else:
        text, figure = share_of(value, label), percent(value)
    return Description(statistics.volume, text, figure, palette.bar(statistics))
