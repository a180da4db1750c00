"""The table of rules: what each figure means, and a plot of the one that matters most."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.language.words import amount
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.report.listing import FIGURES, HOLDOUT, Entry

HOLDOUT_MEANINGS = {
    HOLDOUT + "rows": "how many of the holdout's rows it answers",
    HOLDOUT + "accuracy": "how often it is right on those",
    HOLDOUT + "rate": "the share of those that are cases",
    HOLDOUT + "mean": "the mean of those",
}


class Range(NamedTuple):
    low: float
    value: float
    high: float
    later: float | None  # the value on other rows


class Plot(NamedTuple):
    """A range for each rule, on one scale."""

    ranges: Mapping[str, Range]  # by rule id
    start: float
    end: float
    ends: tuple[str, str]  # the labels of the start and the end
    line: float | None  # a value to compare each rule with
    meaning: str

    def at(self, value: float) -> str:
        """Return a value's place on the scale, as a CSS length."""
        share = (value - self.start) / (self.end - self.start or 1)
        return f"{100 * min(max(share, 0), 1):.1f}%"


def meanings(rule_set: RuleSet) -> dict[str, str]:
    """Explain each figure, in the terms of this rule set's outcome."""
    outcome = rule_set.outcome
    texts = {name: figure.meaning for name, figure in FIGURES.items()} | HOLDOUT_MEANINGS
    if outcome.positive is not None:
        texts["lift"] = texts["lift"].replace("its answer is", "cases are")
    if outcome.weight:
        for name in ("coverage", "accuracy", "rate", "cases", "cumulative_rows", "lift", "mean"):
            texts[name] = texts[name].replace("all rows", "the table") + ", by weight"
    if outcome.exposure:
        texts = {name: text.replace("mean", "rate") for name, text in texts.items()}
    if isinstance(outcome, Quantity):
        texts["mean"] += f", in {wording(outcome).unit}"
    return texts


def plot(rule_set: RuleSet, entries: Sequence[Entry]) -> Plot | None:
    """Put each rule's headline figure and its band on one scale."""
    outcome, whole, ranges = rule_set.outcome, rule_set.whole, {}
    for entry in entries:
        figures, name = entry.figures, outcome.HEADLINE
        if figures.get("labelled", figures.get("rows")) and figures[name] is not None:
            low, high = _band(outcome, entry)
            ranges[entry.rule.id] = Range(low, figures[name], high, figures.get(HOLDOUT + name))
    if not (whole and ranges):
        return None
    values = [value for span in ranges.values() for value in span if value is not None]
    if isinstance(outcome, Rate):
        line = rule_set.task.required_rate(outcome, whole)
        line_name = wording(rule_set).describe_required_rate(rule_set.task, line)
        end = min(math.ceil(20 * max(line, *values)) / 20, 1)  # up to the next 5%
        meaning = f"the dot is the rate, the band its interval, the line {line_name}."
        return Plot(ranges, 0, end, ("0", f"{end:.0%}"), line, meaning)
    if isinstance(outcome, Quantity):
        start, end, dot = min(values), max(values), wording(outcome).figure
        band = "its 95% interval" if outcome.exposure else "the spread on either side"
        meaning = f"the dot is the {dot}, the band {band}, the line that of all rows."
        labels = amount(start, 2), amount(end, 2)
        return Plot(ranges, start, end, labels, outcome.level(whole), meaning)
    return Plot(ranges, 0, 1, ("0", "100%"), None, "the dot is accuracy, the band its interval.")


def _band(outcome: Outcome, entry: Entry) -> tuple[float, float]:
    """Return the interval of a share or a rate, or the spread on either side of a mean."""
    figures = entry.figures
    if isinstance(outcome, Classes) and entry.statistics:
        label = entry.rule.then if outcome.positive is None else outcome.positive
        return outcome.interval(label, entry.statistics)
    if outcome.exposure and figures["mean_low"] is not None:
        return figures["mean_low"], figures["mean_high"]
    return figures["mean"] - figures["sd"], figures["mean"] + figures["sd"]
