"""Sets of rows, each described on the training rows and on the holdout."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.columns.column import Label
from rulegen.model.language.words import amount, percent, share_of, word
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.report.page.drawing import Palette
from rulegen.workbench.steps import Step

# Like every sequence of sides here, it has the training rows first, and then any holdout.
Sides = Sequence[Statistics]


class Description(NamedTuple):
    rows: int  # with or without an outcome
    outcome: str  # as in "38.4% yes" or "mean 1,250"
    figure: str  # the number in that text
    bar: Mapping[str, float]  # the length of each hue, out of 1


def statistics_of(step: Step, part: Rule | Node) -> Sides:
    return [side.statistics(part) or side.outcome.empty for side in step.sides.values()]


def tracked_class(outcome: Outcome) -> Label | None:
    """Return the one class whose share sums up any rows, if there is such a class."""
    if outcome.positive is None and len(outcome.classes) == 2:
        return outcome.classes[1]
    return outcome.positive


def level_name(outcome: Outcome) -> str | None:
    """Name the one figure that sums up any rows. With many classes there is none."""
    if (label := tracked_class(outcome)) is not None:
        return f"Rate of {word(outcome.target)} = {word(label)}"
    if outcome.classes:
        return None
    return f"{'Rate of' if outcome.exposure else 'Mean'} {word(outcome.target)}"


def level(outcome: Outcome, statistics: Statistics, label: Label | None) -> float:
    """Return the share of a class, or without one the mean."""
    return outcome.level(statistics) if label is None else outcome.shares(statistics)[label]


def describe_parts(step: Step, parts: Sequence[Rule | Node]) -> list[list[Description]]:
    """Describe nodes or rules on the scale of all the step's, so that a mean has one bar."""
    outcomes = [side.outcome for side in step.sides.values()]
    return describe(outcomes, [statistics_of(step, part) for part in parts], _step_scale(step))


@lru_cache(maxsize=4)
def _step_scale(step: Step) -> tuple[float, float]:
    parts: list[Rule | Node] = [*step.rule_set.body.nodes, *step.rule_set.all_rules]
    outcomes = [side.outcome for side in step.sides.values()]
    return _scale(outcomes, (statistics_of(step, part) for part in parts))


def _scale(outcomes: Sequence[Outcome], row_sets: Iterable[Sides]) -> tuple[float, float]:
    """Return the levels of an empty and of a full bar."""
    if outcomes[0].classes:
        return 0, 1
    levels = [
        outcome.level(statistics)
        for sides in row_sets
        for outcome, statistics in zip(outcomes, sides)
        if outcome.SEGMENTS and statistics.rows
    ]
    return min([0, *levels]), max([0, *levels])


def describe(
    outcomes: Sequence[Outcome], row_sets: Sequence[Sides], scale: tuple[float, float] | None = None
) -> list[list[Description]]:
    """Describe each set of rows on each side. The bars share a scale, by default their own."""
    scale = scale or _scale(outcomes, row_sets)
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
