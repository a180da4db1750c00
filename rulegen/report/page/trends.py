"""The charts of the health page, which follow the decisions from period to period."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulegen.check.periods import STABLE_PSI
from rulegen.check.review import Review
from rulegen.model.language.words import amount, word
from rulegen.report.page.drawing import HUES, Palette
from rulegen.report.periods import decision_figures, level_name, shown_answers

MOST_LABELS = 4  # along the axis of time
STEPS = 4  # between the lines of the grid
ROUND_STEPS = (1, 2, 2.5, 5, 10)


class Line(NamedTuple):
    name: str
    hue: str
    values: Sequence[float | None]  # for each period, or None where it is unknown


class Chart(NamedTuple):
    """Some lines on one scale. Places are percentages of the width and of the height."""

    title: str
    periods: Sequence[str]
    lines: Sequence[Line]
    low: float
    high: float
    written: Callable[[float], str]
    limit: float | None

    def x(self, position: int) -> float:
        return round(100 * (position + 0.5) / len(self.periods), 2)

    def y(self, value: float) -> float:
        return round(100 * (self.high - value) / (self.high - self.low), 2)

    def path(self, line: Line) -> str:
        """Return a line as an SVG path, with a gap at each unknown value."""
        steps, command = [], "M"
        for position, value in enumerate(line.values):
            if value is not None:
                steps.append(f"{command}{self.x(position)} {self.y(value)}")
            command = "M" if value is None else "L"
        return "".join(steps)

    @property
    def ticks(self) -> list[float]:
        return [self.low + (self.high - self.low) * step / STEPS for step in range(STEPS + 1)]

    @property
    def labelled(self) -> range:
        """The positions of the periods that the axis names. The latest is always one."""
        return range(len(self.periods) - 1, -1, -math.ceil(len(self.periods) / MOST_LABELS))


def charts(review: Review, palette: Palette) -> list[Chart]:
    """Return the charts that have anything to show. Rows with no date are only in the table."""
    periods = [period for period in review.periods if period.name]
    names, outcome = [str(period.name) for period in periods], review.rule_set.outcome

    hues = {then: palette.hue(then) for then in shown_answers(review)}
    if len(set(hues.values())) < len(hues):  # lines are told apart by their hue alone
        hues = {then: f"c{j % HUES}" for j, then in enumerate(hues)}

    def by_decision(figure: str) -> list[Line]:
        return [
            Line(word(then), hue, decision_figures(periods, then, figure))
            for then, hue in hues.items()
        ]

    def of_all_rows(values: Sequence[float | None]) -> list[Line]:
        return [Line("All rows", "rest", values)]

    levels = [] if outcome.classes else of_all_rows([period.level for period in periods])
    indexes = of_all_rows([period.psi for period in periods])
    drawn = [
        _chart(f"Share of the {outcome.measure}", names, by_decision("share"), _percent),
        _chart("Rate of cases", names, by_decision("rate"), _percent),
        _chart(level_name(outcome), names, levels, amount),
        _chart("Population stability index", names, indexes, _index, STABLE_PSI),
    ]
    return [chart for chart in drawn if chart]


def _chart(
    title: str,
    periods: Sequence[str],
    lines: Sequence[Line],
    written: Callable[[float], str],
    limit: float | None = None,
) -> Chart | None:
    """Put the lines that have values on a scale that includes 0, and has round steps."""
    lines = [line for line in lines if any(value is not None for value in line.values)]
    if not lines:
        return None
    values = [0, limit or 0, *(value or 0 for line in lines for value in line.values)]
    low, high = min(values), max(values)
    # Below 0 the scale starts at a whole step, which can use up one of them.
    least_step = (high - low or 1) / (STEPS - 1 if low < 0 else STEPS)
    unit = 10 ** math.floor(math.log10(least_step))
    step = next((unit * size for size in ROUND_STEPS if unit * size >= least_step), least_step)
    start = math.floor(low / step) * step
    return Chart(title, periods, lines, start, start + STEPS * step, written, limit)


def _percent(share: float) -> str:
    return f"{amount(100 * share, 3)}%"


def _index(psi: float) -> str:
    return amount(round(psi, 3))
