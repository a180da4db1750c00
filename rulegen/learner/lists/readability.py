"""Make a finished list easier to read: round thresholds, and broad rules before narrow ones."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from rulegen.formats.raw import Array
from rulegen.learner.lists.search import Entry, ListSearch, Rows
from rulegen.learner.objectives.classes import ROUNDING_ERRORS
from rulegen.model.predicates.regions import Space
from rulegen.model.predicates.thresholds import rounder


def _answered(entries: Sequence[Entry], rows: Rows) -> list[Array]:
    """The rows that each rule is the first to take."""
    found, reach = [], rows.all
    for entry in entries:
        found.append(entry.rows & reach)
        reach = reach & ~entry.rows
    return found


def rounded(
    entries: list[Entry], search: ListSearch, whole_numbers: Collection[str], copies: float
) -> list[Entry]:
    """Each threshold as the roundest that the real rows cannot tell from it.

    `copies` is how many of them it takes to make one effective row.
    """
    rows = search.rows

    def sizes(entries: Sequence[Entry]) -> list[int]:
        return [
            min(rows.real(own & rows.distinct), search.min_rows) for own in _answered(entries, rows)
        ]

    def fits_as_well(trial: list[Entry]) -> bool:
        before, after = search.right(entries)[0], search.right(trial)[0]
        lost, moved = rows.real(before) - rows.real(after), rows.real(before ^ after)
        large_enough = all(now >= then for now, then in zip(sizes(trial), sizes(entries)))
        return large_enough and lost <= ROUNDING_ERRORS * math.sqrt(moved * copies)

    places = [
        (j, k, end)
        for j, e in enumerate(entries)
        for k in range(len(e.when))
        for end in ("above", "up_to")
    ]
    for j, k, end in places:
        test = entries[j].when[k]
        if getattr(test, end) is None:
            continue
        for _, cut in rounder(getattr(test, end), test.column in whole_numbers):
            moved = replace(test, **{end: cut})
            if None not in (moved.above, moved.up_to) and moved.above >= moved.up_to:
                continue
            when = (*entries[j].when[:k], moved, *entries[j].when[k + 1 :])
            trial = [
                *entries[:j],
                Entry(when, entries[j].label, rows.passing(when)),
                *entries[j + 1 :],
            ]
            if fits_as_well(trial):
                entries = trial
                break
    return entries


def broad_first(entries: list[Entry], rows: Rows, space: Space, min_rows: int) -> list[Entry]:
    """Two rules may change places where they give one answer, or no row can pass both."""

    def free(first: Entry, second: Entry) -> bool:
        return first.label == second.label or space.meet({}, first.when + second.when) is None

    waiting, placed, reach = entries[:-1], [], rows.all
    while waiting:
        ready = [j for j, own in enumerate(waiting) if all(free(e, own) for e in waiting[:j])]
        placed.append(waiting.pop(max(ready, key=lambda j: rows.real(waiting[j].rows & reach))))
        reach = reach & ~placed[-1].rows
    placed.append(entries[-1])
    too_small = any(
        0 < rows.real(own & rows.distinct) < min_rows for own in _answered(placed, rows)
    )
    return entries if too_small else placed
