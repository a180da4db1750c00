"""Derive features automatically: parts of dates, days between dates, and common words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.learner.data.dataset import Dataset, Profile, by_value
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import (
    BITS_BY_CHANCE,
    gain_in_bits,
    overdispersion_between,
)
from rulegen.learner.screening import vocabulary
from rulegen.learner.screening.identifiers import FEW, id_like, keeping_advice
from rulegen.learner.screening.personal import SENTENCES, personal_content
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.terms import Day
from rulegen.model.language.notation import column_for
from rulegen.table.account import report_derived, report_status
from rulegen.table.column_status import Reason

# A part of a date must recur, or it only identifies the days. These are the least spans, in days.
FOR_WEEKDAYS, FOR_DAYS, FOR_MONTHS = 13, 85, 720
MARGIN_BITS = 6  # beyond what the best of so many tries gains by chance
MOST_DATES = 8  # that are paired with each other


def with_derived_features(dataset: Dataset) -> Dataset:
    """Add the derived features to a dataset, with a note that says so."""
    contents = personal_columns(dataset)
    derived, sources = _derived_features(dataset, contents)
    sources = [column for column in sources if column.name not in dataset.named.categories]
    for column in sources:
        if column.use == "input":
            _note_source(column.name, contents.get(column.name, SENTENCES), derived)
    report_derived([column.name for column in derived])
    # The rule file need not hold whole cells of text that is never compared whole.
    sources = [replace(column, use="source").without_cells() for column in sources]
    return dataset.with_columns([*sources, *derived]) if sources or derived else dataset


def _note_source(name: str, content: str, derived: list[Column]) -> None:
    """Say why a column's whole values are not used, and how to use them."""
    formulas = [c.formula for c in derived if c.formula and name in c.sources]
    as_categories = keeping_advice("nominal")
    if Formula("hour", (name,)) in formulas:
        report_status(name, Reason.HOUR_ONLY, "", as_categories)
    elif formulas:
        report_status(name, Reason.WORDS_ONLY, content, as_categories)
    else:
        in_part = f"To test a piece of a column's text, use {option_name('derive')}."
        report_status(name, Reason.TEXT, content, as_categories, in_part)


def personal_columns(dataset: Dataset) -> dict[str, str]:
    """Return the columns whose values may point to people, each with what it holds."""
    contents = {}
    for profile in dataset.profiles:
        column = profile.column
        is_text = column.kind == "nominal" and not (column.order or profile.has_clock)
        is_chosen = column.name in (*dataset.named.categories, dataset.constraints.first)
        if is_text and column.use != "aside" and not is_chosen:
            values = dataset.seen(column.name).values
            if content := personal_content(column.name, values):
                contents[column.name] = content
    return contents


def derived_features(dataset: Dataset) -> tuple[list[Column], list[Column]]:
    """Return the new derived columns, and the columns that are useful only through them.

    Nothing is derived from a column with a monotonic constraint, as that could break the
    constraint.
    """
    return _derived_features(dataset, personal_columns(dataset))


def _derived_features(
    dataset: Dataset, contents: dict[str, str]
) -> tuple[list[Column], list[Column]]:
    raw = [
        profile
        for profile in dataset.profiles
        if not profile.column.formula
        and profile.column.use != "aside"
        and profile.column.name not in dataset.constraints.directions
    ]
    dates = [
        profile.column.name for profile in raw if profile.column.kind == "date" and profile.distinct
    ]
    texts = [profile for profile in raw if vocabulary.may_be_text(profile)]
    formulas = [Formula("hour", (profile.column.name,)) for profile in raw if profile.has_clock]
    sources = [profile.column for profile in raw if profile.has_clock and _has_many_times(profile)]
    if names := [*dates, *(profile.column.name for profile in texts)]:
        counted, objective = by_value(dataset, names)
        days = dict(zip(dates, counted))
        formulas += (part for name in dates for part in _parts(name, days[name], objective))
        formulas += _durations(days)
        for profile, counts in zip(texts, counted[len(dates) :]):
            content = contents.get(profile.column.name)
            if words := vocabulary.of(profile, counts, objective, content):
                formulas += words.formulas
                if words.is_free:
                    sources.append(profile.column)
    # Screening for IDs leaves out a column that hardly repeats, with a note of its own.
    repeated = (p.column for p in raw if p.column.name in contents and not id_like(p))
    sources = list(dict.fromkeys([*sources, *repeated]))
    known = {profile.column.name: profile.column for profile in dataset.profiles}
    named = [column.formula for column in known.values() if column.formula]
    # The days from A to B add nothing if the user has named the days from B to A.
    mirrored = {replace(f, operands=f.operands[::-1]) for f in named if f.key == "since"}
    derived = (column_for(f, known, "input") for f in formulas if f not in mirrored)
    return [column for column in derived if column.name not in known], sources


def _has_many_times(profile: Profile) -> bool:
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
    """Test whether a day of the month, or a cut between two, gains more than dates vary anyway."""
    sums = counts.sums[:, : len(of_month)]
    by_day = np.array([sums[:, of_month == day].sum(axis=1) for day in range(1, 32)]).T
    tried = np.hstack([by_day, np.cumsum(by_day, axis=1)])
    bits = gain_in_bits(tried, sums.sum(axis=1), objective).max() / overdispersion_between(
        sums, objective
    )
    return bool(bits > math.log2(tried.shape[1]) + BITS_BY_CHANCE + MARGIN_BITS)


def _durations(counts: dict[str, ValueCounts]) -> Iterator[Formula]:
    """Pair the date columns, the later one first so that most durations are positive."""

    def lateness(name: str) -> tuple[float, str]:
        days = _days(counts[name])
        return -sum(day.number for day in days) / len(days), name

    names = sorted(sorted(counts)[:MOST_DATES], key=lateness)
    return (Formula("since", pair) for pair in combinations(names, 2))
