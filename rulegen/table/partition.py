"""Split a table into training and test rows: at random, by group, or by time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulegen.errors import RulegenError, holding_notes, option_error, quoted
from rulegen.formats.output import as_texts
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, Kind
from rulegen.options import ReadOptions
from rulegen.table.features import Feature, Table
from rulegen.table.reading import features
from rulegen.table.selection import ColumnSelection, Markers

CLOCK = re.compile(
    r"(?i)[T: ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:([+-])(\d\d):?(\d\d)?)?"
)


def row_keys(
    raw: RawTable, chosen: ColumnSelection, reading: ReadOptions, allow_blanks: bool = False
) -> dict[str, Array]:
    """Return each row's line, and its group and time where those columns are named."""
    keys = {"line": raw.lines}
    for key, name in chosen.keys.items():
        with holding_notes():
            [feature] = features(raw, alone := replace(chosen, features=[name]), reading)
            if feature.column.spelling.epoch:  # the numbers order the rows more finely than days
                [feature] = features(raw, replace(alone, kinds={name: "numeric"}), reading)
        blank = feature.codes == len(feature.values)
        if blank.any() and not allow_blanks:
            raise RulegenError(
                f"{raw.where(int(blank.argmax()))}: the {key} in {quoted(name)} is blank. Fill it"
                " in, or remove the row.",
                key,
            )
        keys[key] = group_numbers(feature) if key == "group" else _instants(raw, feature)
    return with_group_key(keys, keys["group"]) if "group" in keys else keys


def keys_of_columns(
    raw: RawTable, names: Mapping[str, str], columns: Iterable[Column], reading: ReadOptions
) -> dict[str, Array]:
    """Return the keys in the columns that `names` gives, in which a cell may be blank.

    Those among the known `columns` are read with their markers and their date format.
    """
    known = [column for column in columns if column.name in names.values()]
    missing: Markers = {column.name: column.spelling.missing for column in known}
    for column in known:
        reading = replace(reading, date_format=column.spelling.date_format or reading.date_format)
    kinds: dict[str, Kind] = {names["group"]: "nominal"} if _has_plain_group(names) else {}
    chosen = ColumnSelection("", keys=names, kinds=kinds, missing=missing)
    return row_keys(raw, chosen, reading, allow_blanks=True)


def _has_plain_group(names: Mapping[str, str]) -> bool:
    """Check for a group column that is not also the time, and so can hold any text."""
    return "group" in names and names["group"] != names.get("time")


def group_numbers(feature: Feature) -> Array:
    """Number each row's group. A row with a blank is a group of its own."""
    numbers = feature.codes.astype(np.intp)
    blank = numbers == len(feature.values)
    numbers[blank] += np.arange(np.count_nonzero(blank))
    return numbers


def with_group_key(keys: Mapping[str, Array], groups: Array) -> dict[str, Array]:
    """Add each row's group. Every row takes its group's earliest time, so no group is split."""
    if "time" not in keys:
        return {**keys, "group": groups}
    earliest = np.full(groups.max() + 1, np.inf)
    np.minimum.at(earliest, groups, keys["time"])
    return {**keys, "group": groups, "time": earliest[groups]}


def _instants(raw: RawTable, feature: Feature) -> Array:
    """Return a number for each row that sorts as its time does. A blank sorts first."""
    name = feature.column.name
    if not feature.column.is_ordered:
        raise option_error(
            "time",
            f"{quoted(name)} is {feature.column.kind}, but needs dates or numbers. For"
            f" dates as text, name their {option_name('date_format')}.",
        )

    def seconds(text: str) -> float:
        if not (match := CLOCK.search(text)):
            return 0.0
        hour, minute, second, am_pm, sign, *zone = match.groups("0")
        hours = int(hour) % 12 + 12 * (am_pm.lower() == "pm") if am_pm != "0" else int(hour)
        utc_offset = (3600 * int(zone[0]) + 60 * int(zone[1])) * (-1 if sign == "-" else 1)
        return 3600 * hours + 60 * int(minute) + float(second) - utc_offset

    if feature.column.kind != "date":
        return np.where(feature.codes < len(feature.values), feature.codes, -np.inf)
    midnights = feature.values.astype("datetime64[D]").astype(float) * 86_400
    texts = as_texts(dict(raw.originals)[name]).to_pylist()
    clock = [seconds(text or "") for text in texts]
    instants: Array = np.append(midnights, -np.inf)[feature.codes] + clock
    return instants


def _quantiles(table: Table) -> Array:
    """Place each row between 0 and 1. Rows that must stay together share a place."""
    sizes = table.response.amounts.count
    if "time" in table.keys:
        rank = np.unique(table.keys["time"], return_inverse=True)[1]
    else:
        groups = np.unique(table.keys["group"], return_inverse=True)[1]
        rank = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    rows = np.bincount(rank, sizes)
    quantiles: Array = ((np.cumsum(rows) - rows / 2) / rows.sum())[rank]
    return quantiles


def held_out(table: Table, share: float) -> Array:
    """Mark this share of the rows: the latest, or whole groups, or else some of each class."""
    if table.keys.keys() & {"group", "time"}:
        held = _quantiles(table) > 1 - share
    else:
        held = np.zeros(len(table), dtype=bool)
        held_so_far = np.floor(np.arange(len(table) + 1) * share + 1e-9)
        held[table.stratified_rows()] = np.diff(held_so_far) > 0
    if held.all() or not held.any():
        raise RulegenError(
            f"{option_name('holdout')} leaves no rows on one side. Give another share, or more"
            " rows.",
            "holdout",
        )
    return held


def fold_rows(table: Table, count: int) -> list[tuple[Array, Array]]:
    """Return each fold's training and test rows. By time, a fold trains on all earlier rows."""
    by_time, every = "time" in table.keys, np.arange(len(table))
    if not (by_time or "group" in table.keys):
        return [(np.delete(every, rows), rows) for rows in table.fold_rows(count)]
    first_tested = 1 if by_time else 0  # the earliest block has nothing before it to learn from
    blocks = first_tested + count
    block = (_quantiles(table) * blocks).astype(int)
    if len(np.unique(block)) < blocks:
        what = "times" if by_time else "groups"
        raise RulegenError(
            f"There are too few {what} of similar size for {count} folds. Give fewer"
            f" {option_name('folds')}.",
            "folds",
        )
    return [
        (every[block < k if by_time else block != k], every[block == k])
        for k in range(first_tested, blocks)
    ]


def possible_fold_rows(table: Table, count: int, strict: bool = False) -> list[tuple[Array, Array]]:
    """Return `fold_rows`, ignoring the times, and then the groups, if there are too few of them.

    If `strict`, they are never ignored. There are fewer folds instead, or none.
    """
    if strict:
        attempts = [(table.keys, fewer) for fewer in range(min(count, len(table)), 1, -1)]
    else:
        without_time = {key: rows for key, rows in table.keys.items() if key != "time"}
        attempts = [(table.keys, count), (without_time, count), ({}, count)]
    for keys, fold_count in attempts:
        with suppress(RulegenError):
            return fold_rows(replace(table, keys=keys), fold_count)
    return []


def folds(table: Table, count: int) -> Iterator[tuple[Table, Table]]:
    return ((table.take(train), table.take(test)) for train, test in fold_rows(table, count))


def unlabelled_held_out(table: Table, held_lines: Array, share: float) -> Array:
    """Return the lines with no outcome to keep back beside these, so that shares stay fair."""
    lines, unlabelled = table.keys["line"], table.response.unlabelled
    if unlabelled is None:
        return lines[:0]
    if "time" in table.keys:
        times = table.keys["time"]
        start = times[np.isin(lines, held_lines)].min()
        chosen = np.flatnonzero(unlabelled & (times >= start))
    else:
        order = table.shuffled_rows()
        chosen = order[unlabelled[order]][: round(share * unlabelled.sum())]
    return lines.take(chosen)
