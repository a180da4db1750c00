"""The values that are derived unasked: parts of dates, days between dates, and common words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from rulegen.errors import note, quoted
from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Dataset, Profile, by_value
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import BITS_BY_CHANCE, bits_for, spread_between
from rulegen.learner.screening import vocabulary
from rulegen.learner.screening.identifiers import FEW
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.terms import Day
from rulegen.model.language.notation import column_for
from rulegen.model.language.words import first_few

# A part must come round again, or it only names the days. These spans are in days.
FOR_WEEKDAYS, FOR_DAYS, FOR_MONTHS = 13, 85, 720
CLEARLY = 6  # bits, beyond those for the number of tries
MOST_DATES = 8  # that are paired with each other


def with_offers(dataset: Dataset) -> Dataset:
    derived, sources = offers(dataset)
    sources = [own for own in sources if own.name not in dataset.named.categories]
    for column in (own for own in sources if own.use == "input"):
        is_clock = any(own.formula == Formula("hour", (column.name,)) for own in derived)
        what = "times of day, of which the hour is" if is_clock else "free text, whose words are"
        note(f"{quoted(column.name)} holds {what} used. For categories, name it with --nominal.")
    if derived:
        names = first_few([own.name for own in derived], 6)
        note(f"Also learning from {names}. Name any with --ignore to leave it out.")
    # The rule file need not hold whole cells of text that is never compared whole.
    sources = [
        replace(c, use="source").spelt(unclean=tuple(c.spelling.loose_ends)) for c in sources
    ]
    return dataset.with_columns([*sources, *derived]) if sources or derived else dataset


def offers(dataset: Dataset) -> tuple[list[Column], list[Column]]:
    """New derived values, and the columns that are of no use without them.

    A column with a direction has none, as they would move with it.
    """
    raw = [
        own
        for own in dataset.profiles
        if not own.column.formula
        and own.column.use != "aside"
        and own.column.name not in dataset.constraints.directions
    ]
    dates = [own.column.name for own in raw if own.column.kind == "date" and own.distinct]
    texts = [own for own in raw if vocabulary.may_be_text(own)]
    formulas = [Formula("hour", (own.column.name,)) for own in raw if own.has_clock]
    sources = [own.column for own in raw if own.has_clock and _many_times(own)]
    if names := [*dates, *(own.column.name for own in texts)]:
        counted, objective = by_value(dataset, names)
        days = dict(zip(dates, counted))
        formulas += (own for name in dates for own in _parts(name, days[name], objective))
        formulas += _durations(days)
        for profile, counts in zip(texts, counted[len(dates) :]):
            if found := vocabulary.of(profile, counts, objective):
                formulas += found.formulas
                sources += [profile.column] * found.is_free
    known = {own.column.name: own.column for own in dataset.profiles}
    named = [own.formula for own in known.values() if own.formula]
    turned = {replace(own, operands=own.operands[::-1]) for own in named if own.key == "since"}
    derived = (column_for(formula, known, "input") for formula in formulas if formula not in turned)
    return [own for own in derived if own.name not in known], sources


def _many_times(profile: Profile) -> bool:
    return profile.column.kind == "nominal" and profile.distinct > FEW


def _days(counts: ValueCounts) -> list[Day]:
    return [Day.of(value) for value in counts.values if value]


def _parts(name: str, counts: ValueCounts, objective: Objective) -> Iterator[Formula]:
    days = _days(counts)
    span, of_month = days[-1].number - days[0].number, np.array([day.day for day in days])
    monthly = (of_month == of_month[0]).all() or (of_month >= 28).all()
    if span >= FOR_WEEKDAYS and len(days) > 7 and not monthly:
        yield Formula("weekday", (name,))
    if span >= FOR_MONTHS and len(days) > 12:
        yield Formula("month", (name,))
    if span >= FOR_DAYS and not monthly and _day_helps(of_month, counts, objective):
        yield Formula("day", (name,))


def _day_helps(of_month: Array, counts: ValueCounts, objective: Objective) -> bool:
    """Whether some days of the month stand out, more than days do among each other."""
    sums = counts.sums[:, : len(of_month)]
    each = np.array([sums[:, of_month == day].sum(axis=1) for day in range(1, 32)]).T
    tried = np.hstack([each, np.cumsum(each, axis=1)])
    bits = bits_for(tried, sums.sum(axis=1), objective).max() / spread_between(sums, objective)
    return bool(bits > math.log2(tried.shape[1]) + BITS_BY_CHANCE + CLEARLY)


def _durations(counts: dict[str, ValueCounts]) -> Iterator[Formula]:
    """The later date comes first, so that most are positive."""

    def lateness(name: str) -> tuple[float, str]:
        days = _days(counts[name])
        return -sum(day.number for day in days) / len(days), name

    names = sorted(sorted(counts)[:MOST_DATES], key=lateness)
    return (Formula("since", pair) for pair in combinations(names, 2))
