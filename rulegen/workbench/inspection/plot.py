"""The geometry of the plot of a node's rows and outcomes across a number or a date."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import truediv
from statistics import median_low
from typing import Any, ClassVar, NamedTuple

from rulegen.errors import plural
from rulegen.model.language.words import amount, word
from rulegen.model.outcomes.base import Outcome
from rulegen.report.page.drawing import HUES, Palette
from rulegen.workbench.inspection.comparison import (
    Sides,
    describe,
    level,
    level_name,
    tracked_class,
)
from rulegen.workbench.inspection.scales import round_step, short_text

SIDE_STYLES = ("training", "holdout")
BLANKS_WIDTH, BLANKS_GAP = 24, 28
TICK_LETTER_WIDTH = 7
STEADY_ROWS = 20  # a dot of fewer rows is too noisy to set the scale


class Strip(NamedTuple):
    """One or more neighbouring bins that are drawn as one."""

    condition: str
    sides: Sides
    bins: int


class Bar(NamedTuple):
    style: str
    x: float
    y: float
    width: float
    height: float


class Dot(NamedTuple):
    style: str
    x: float
    y: float
    radius: float
    beyond: int  # 1 if its level is above the scale, -1 if below, and else 0


class Slot(NamedTuple):
    """The shapes that show one strip, or the blanks."""

    title: str
    x: float
    width: float
    bars: list[Bar]
    dots: list[Dot]


@dataclass(frozen=True)
class ValuePlot:
    """Outcomes stand above and rows below. Every bin is as wide as the others."""

    outcomes: Sequence[Outcome]  # of each side
    edges: Sequence[Any]  # of the bins, with both outer ones
    strips: Sequence[Strip]
    blanks: Sides | None

    WIDTH: ClassVar[int] = 720
    HEIGHT: ClassVar[int] = 262
    LEFT: ClassVar[int] = 44
    TOP: ClassVar[int] = 28
    LEVELS_BASE: ClassVar[int] = 198
    ROWS_HEIGHT: ClassVar[int] = 34
    BASE: ClassVar[int] = 242

    @property
    def right(self) -> int:
        """Where the bins end, and the gap before the blanks starts."""
        return self.WIDTH - (BLANKS_WIDTH + BLANKS_GAP if self.blanks else 0)

    @property
    def is_stacked(self) -> bool:
        """Whether it shows the shares of all classes, as no single level sums up the rows."""
        return level_name(self.outcomes[0]) is None

    @property
    def title(self) -> str:
        return level_name(self.outcomes[0]) or word(self.outcomes[0].target)

    @property
    def classes(self) -> dict[str, str]:
        """The hue of each class in the key."""
        hues = Palette(self.outcomes[0]).hues if self.is_stacked else {}
        return {word(label): hue for label, hue in list(hues.items())[:HUES]}

    @property
    def levels(self) -> list[tuple[float, str]]:
        """The height and the label of each grid line."""
        is_share = bool(self.outcomes[0].classes)
        return [
            (self._y(mark), f"{amount(100 * mark)}%" if is_share else short_text(mark))
            for mark in self._marks
        ]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The labels of as many edges as fit, and of the blanks."""
        texts = [short_text(edge) for edge in self.edges]
        label_width = TICK_LETTER_WIDTH * (max(map(len, texts), default=0) + 2)
        least = math.ceil(label_width / self._bin_width)
        spacings = [n for n in (1, 2, 5, 10) if n >= least][:2] or [least]

        def digits(choice: tuple[int, int]) -> float:
            start, spacing = choice
            labels = texts[start::spacing]
            return sum(len(text.rstrip("0").removesuffix("5")) for text in labels) / len(labels)

        choices = [(start, n) for n in spacings for start in range(min(n, len(texts) - n))]
        start, spacing = min(choices, key=digits, default=(0, spacings[0]))
        ticks = [
            (round(self.LEFT + j * self._bin_width, 1), texts[j])
            for j in range(start, len(texts), spacing)
        ]
        if not self.blanks:
            return ticks
        ticks = [(x, text) for x, text in ticks if x + label_width / 2 < self.right + BLANKS_GAP]
        return [*ticks, (self.WIDTH - BLANKS_WIDTH / 2, "blanks")]

    @cached_property
    def slots(self) -> list[Slot]:
        slots, x = [], float(self.LEFT)
        for strip in self.strips:
            width = strip.bins * self._bin_width
            slots.append(self._slot(strip.condition, strip.sides, x, width, self._stretch(strip)))
            x += width
        if self.blanks:
            slots.append(self._slot("Blanks", self.blanks, self.WIDTH - BLANKS_WIDTH, BLANKS_WIDTH))
        return slots

    @property
    def trend(self) -> list[tuple[float, float]]:
        """The line through the levels of the training rows."""
        dots = (dot for slot in self.slots[: len(self.strips)] for dot in slot.dots)
        return [(dot.x, dot.y) for dot in dots if dot.style == SIDE_STYLES[0] and not dot.beyond]

    def _stretch(self, strip: Strip) -> float:
        """How much wider than usual a strip is. Its bars are as much lower, as in a histogram."""
        return max(strip.bins / median_low(each.bins for each in self.strips), 1)

    @property
    def _bin_width(self) -> float:
        return (self.right - self.LEFT) / (len(self.edges) - 1)

    @cached_property
    def _row_sets(self) -> list[Sides]:
        return [strip.sides for strip in self.strips] + ([self.blanks] if self.blanks else [])

    @cached_property
    def _row_scales(self) -> list[float]:
        """What one row of each side is of the tallest bar. Sides of one shape look alike.

        Many blanks would flatten all the other bars, so their bar is cut off instead.
        """
        by_side = [[rows.volume for rows in side] for side in zip(*self._row_sets)]
        totals = [sum(volumes) or 1 for volumes in by_side]
        stretches = list(map(self._stretch, self.strips))
        peaks = [max(map(truediv, volumes, stretches)) for volumes in by_side]
        tallest = max(peak / total for peak, total in zip(peaks, totals)) or 1
        return [1 / total / tallest for total in totals]

    @cached_property
    def _marks(self) -> list[float]:
        """Round levels that span the steady dots, or the training dots if few are steady."""
        if self.is_stacked:
            return [0, 0.5, 1]
        label = tracked_class(self.outcomes[0])
        training_rows = [sides[0].rows for sides in self._row_sets if sides[0].rows]
        is_sparse = 2 * sum(rows >= STEADY_ROWS for rows in training_rows) < len(training_rows)
        fewest_rows = (1 if is_sparse else STEADY_ROWS, STEADY_ROWS)  # on each side
        levels = [
            level(outcome, statistics, label)
            for sides in self._row_sets
            for outcome, statistics, fewest in zip(self.outcomes, sides, fewest_rows)
            if statistics.rows >= fewest
        ]
        low = 0 if label is not None else min(levels, default=0)
        high = max(levels, default=0)
        step = float(round_step((high - low) / 6 or abs(high) or 1))
        first = math.floor(low / step)
        return [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def _y(self, value: float) -> float:
        share = (value - self._marks[0]) / (self._marks[-1] - self._marks[0])
        return round(self.LEVELS_BASE - share * (self.LEVELS_BASE - self.TOP), 1)

    def _slot(self, text: str, sides: Sides, x: float, width: float, stretch: float = 1) -> Slot:
        lines, bars, dots = [text], [], []
        bar_width = round(min(0.84 * width, 44 * stretch) / len(sides), 2)
        middle = round(x + width / 2, 2)
        [descriptions] = describe(self.outcomes, [sides])
        for j, (outcome, statistics) in enumerate(zip(self.outcomes, sides)):
            style, description = SIDE_STYLES[j], descriptions[j]
            lines.append(
                f"{style.title()}: {plural(description.rows, 'row')}, {description.outcome}"
            )
            left = round(middle + bar_width * (j - len(sides) / 2), 2)
            size = min(statistics.volume * self._row_scales[j], 1.1 * stretch)
            if statistics.volume:
                height = round(max(size / stretch * self.ROWS_HEIGHT, 1), 1)
                bars.append(Bar(f"count {style}", left, self.BASE - height, bar_width, height))
            if self.is_stacked:
                for hue, y, height in self._stack(description.bar.items()):
                    bars.append(Bar(f"{hue} {style}", left, y, bar_width, height))
            elif statistics.rows:
                y = self._y(level(outcome, statistics, tracked_class(self.outcomes[0])))
                drawn_y = min(max(y, self.TOP), self.LEVELS_BASE)
                beyond = (y < drawn_y) - (y > drawn_y)
                radius = round(1.6 + 2.8 * math.sqrt(size), 1)
                dots.append(Dot(style, middle, drawn_y, radius, beyond))
        return Slot("\n".join(lines), round(x, 2), round(width, 2), bars, dots)

    def _stack(self, shares: Iterable[tuple[str, float]]) -> Iterator[tuple[str, float, float]]:
        """Yield the hue, the top and the height of each class's part of a bar."""
        below = 0.0
        for hue, share in shares:
            if share:
                top = self._y(below + share)
                yield hue, top, round(self._y(below) - top, 1)
                below += share
