"""The table of rules: what each figure means, and a plot of the one that matters most."""

import math
from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.language.words import amount, percent
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task
from rulegen.report.listing import HOLDOUT, Entry

MEANINGS = {
    "rows": "how many rows the rule answers",
    "coverage": "its share of all rows",
    "accuracy": "how often its answer is right",
    "accuracy_low": "the lowest plausible accuracy, given its number of rows (95% interval)",
    "rate": "the share of its rows that are cases",
    "rate_interval": "where the true rate plausibly lies, given its number of rows",
    "cases": "its share of all cases",
    "cumulative_rows": "the share of all rows, in this rule and those shown above it",
    "cumulative": "the same for cases",
    "value": "its share of the value of all cases",
    "matches": "how many rows pass it, wherever it stands",
    "outcomes": "the share of one class among its rows",
    "changed_if_dropped": "how many rows would get another answer without it",
    "changed_if_dropped_outcomes": "the share of one class among those",
    "changed_if_dropped_accuracy": "the share of those that it gets right",
    "changed_if_dropped_rate": "the share of those that are cases",
    "changed_if_dropped_mean": "the mean of those",
    "matches_rate": "the share of those that are cases",
    "matches_cases": "their share of all cases",
    "matches_value": "their share of the value of all cases",
    "mean": "the mean of its rows",
    "sd": "how far its rows typically lie from their mean (standard deviation)",
    "mean_low": "the lowest plausible mean, given its number of rows (95% interval)",
    "mean_high": "the highest",
    HOLDOUT + "rows": "how many of the unseen rows it answers",
    HOLDOUT + "accuracy": "how often it is right on those",
    HOLDOUT + "rate": "the share of those that are cases",
    HOLDOUT + "mean": "the mean of those",
}


class Range(NamedTuple):
    low: float
    value: float
    high: float
    later: float | None  # the value on other rows


Ranges = Mapping[str, Range]  # by rule id


class Plot(NamedTuple):
    """A range for each rule, on one scale."""

    ranges: Ranges
    start: float
    end: float
    ends: tuple[str, str]  # as written
    line: float | None
    meaning: str

    def at(self, value: float) -> str:
        share = (value - self.start) / (self.end - self.start or 1)
        return f"{100 * min(max(share, 0), 1):.1f}%"


def meanings(rule_set: RuleSet) -> dict[str, str]:
    what = "its answer is" if rule_set.outcome.positive is None else "cases are"
    found = MEANINGS | {"lift": f"how many times commoner {what} among its rows than in all rows"}
    if rule_set.outcome.weight:
        shares = "coverage", "accuracy", "rate", "cases", "cumulative_rows", "lift", "mean"
        found |= {figure: f"{found[figure]}, by weight" for figure in shares}
        found |= {figure: found[figure].replace("all rows", "the table") for figure in shares}
    if rule_set.outcome.exposure:
        found = {figure: text.replace("mean", "rate") for figure, text in found.items()}
    if isinstance(rule_set.outcome, Quantity):
        found["mean"] += f", in {wording(rule_set.outcome).unit}"
    return found


def plot(rule_set: RuleSet, entries: Sequence[Entry]) -> Plot | None:
    outcome, whole = rule_set.outcome, rule_set.whole
    known = (
        e for e in entries if e.figures.get("rows") and e.figures[outcome.HEADLINE] is not None
    )
    ranges = {e.rule.id: _range(outcome, e) for e in known}
    if not (whole and ranges):
        return None
    values = [value for own in ranges.values() for value in own if value is not None]
    return _plot(outcome, rule_set.task, ranges, values, whole)


@singledispatch
def _plot(
    outcome: Outcome, task: Task, ranges: Ranges, values: list[float], whole: Statistics
) -> Plot:
    return Plot(ranges, 0, 1, ("0", "100%"), None, "the dot is accuracy, the band its interval.")


@_plot.register
def _of_rates(
    outcome: Rate, task: Task, ranges: Ranges, values: list[float], whole: Statistics
) -> Plot:
    line = task.required_rate(outcome, whole)
    what = f"the {percent(line)} cutoff"
    if task.has_limits:
        what = f"the {percent(line)} {'that is asked for' if task.precision else 'of all rows'}"
    elif outcome.usual is not None:  # a policy of actions has no cutoff
        what = f"at {percent(line)}"
    end = min(math.ceil(20 * max(line, *values)) / 20, 1)
    meaning = f"the dot is the rate, the band its interval, the line {what}."
    return Plot(ranges, 0, end, ("0", f"{end:.0%}"), line, meaning)


@_plot.register
def _of_means(
    outcome: Quantity, task: Task, ranges: Ranges, values: list[float], whole: Statistics
) -> Plot:
    start, end = min(values), max(values)
    band = "its 95% interval" if outcome.exposure else "the spread on either side"
    meaning = (
        f"the dot is the {wording(outcome).figure}, the band {band}, the line that of all rows."
    )
    return Plot(
        ranges, start, end, (amount(start, 2), amount(end, 2)), outcome.level(whole), meaning
    )


def _range(outcome: Outcome, entry: Entry) -> Range:
    value, later = entry.figures[outcome.HEADLINE], entry.figures.get(HOLDOUT + outcome.HEADLINE)
    assert entry.statistics
    low, high = outcome.band(entry.rule.then, entry.statistics, entry.figures)
    return Range(low, value, high, later)
