"""Make a finished list easier to read: round thresholds, and broad rules before narrow ones."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

from rulegen.formats.raw import Array
from rulegen.learner.lists.search import Entry, ListSearch, Rows
from rulegen.learner.objectives.classes import ROUNDING_ERRORS
from rulegen.model.predicates.regions import Space
from rulegen.model.predicates.thresholds import rounder


def _answered(entries: Sequence[Entry], rows: Rows) -> list[Array]:
    """Return the rows that each rule is the first to match."""
    answered, remaining = [], rows.all
    for entry in entries:
        answered.append(entry.rows & remaining)
        remaining = remaining & ~entry.rows
    return answered


def rounded(
    entries: list[Entry], search: ListSearch, whole_numbers: Collection[str], copies: float
) -> list[Entry]:
    """Move each threshold to the roundest number that fits the real rows as well, up to chance.

    `copies` is the number of sampled rows that make one effective row.
    """
    rows = search.rows

    def sizes(entries: Sequence[Entry]) -> list[int]:
        counts = (rows.real(answered & rows.distinct) for answered in _answered(entries, rows))
        return [min(count, search.min_rows) for count in counts]

    def fits_as_well(trial: list[Entry]) -> bool:
        before, after = search.correct_from(entries)[0], search.correct_from(trial)[0]
        lost, moved = rows.real(before) - rows.real(after), rows.real(before ^ after)
        large_enough = all(now >= then for now, then in zip(sizes(trial), sizes(entries)))
        return large_enough and lost <= ROUNDING_ERRORS * math.sqrt(moved * copies)

    places = [(j, k) for j, entry in enumerate(entries) for k in range(len(entry.when))]
    for (j, k), end in product(places, ("above", "up_to")):
        test = entries[j].when[k]
        if getattr(test, end) is None:
            continue
        for _, cut in rounder(getattr(test, end), test.column in whole_numbers):
            moved = replace(test, **{end: cut})
            if None not in (moved.above, moved.up_to) and moved.above >= moved.up_to:
                continue
            when = (*entries[j].when[:k], moved, *entries[j].when[k + 1 :])
            trial = list(entries)
            trial[j] = Entry(when, entries[j].label, rows.passing(when))
            if fits_as_well(trial):
                entries = trial
                break
    return entries


def broad_first(entries: list[Entry], rows: Rows, space: Space, min_rows: int) -> list[Entry]:
    """Move broad rules up. Two rules may swap if they give one answer, or no row passes both."""

    def commute(first: Entry, second: Entry) -> bool:
        return first.label == second.label or space.meet({}, first.when + second.when) is None

    waiting, placed, remaining = entries[:-1], [], rows.all
    while waiting:
        ready = [j for j, rule in enumerate(waiting) if all(commute(e, rule) for e in waiting[:j])]
        placed.append(waiting.pop(max(ready, key=lambda j: rows.real(waiting[j].rows & remaining))))
        remaining = remaining & ~placed[-1].rows
    placed.append(entries[-1])
    sizes = (rows.real(answered & rows.distinct) for answered in _answered(placed, rows))
    return entries if any(0 < size < min_rows for size in sizes) else placed
