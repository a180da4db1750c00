"""Part a table into rows to learn from and rows to test on: at random, by group, or by time."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulegen.errors import RulegenError, holding_notes, quoted
from rulegen.formats.output import as_texts
from rulegen.formats.raw import Array, Raw
from rulegen.options import ReadOptions
from rulegen.table.features import Feature, Table
from rulegen.table.reading import features
from rulegen.table.selection import Chosen

CLOCK = re.compile(
    r"(?i)[T: ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:([+-])(\d\d):?(\d\d)?)?"
)


def row_keys(raw: Raw, chosen: Chosen, reading: ReadOptions) -> dict[str, Array]:
    """With both a group and a time, a group's rows all count as its earliest."""
    keys = {"line": raw.lines}
    for key, name in chosen.keys.items():
        with holding_notes():
            [feature] = features(raw, alone := replace(chosen, features=[name]), reading)
            if feature.column.spelling.epoch:  # whose numbers tell more than their days
                [feature] = features(raw, replace(alone, kinds={name: "numeric"}), reading)
        if (blank := feature.codes == len(feature.values)).any():
            raise RulegenError(
                f"{raw.where(int(blank.argmax()))}: the {key} in {quoted(name)} is blank. Fill it"
                " in, or remove the row."
            )
        keys[key] = feature.codes.astype(np.intp) if key == "group" else _instants(raw, feature)
    if "group" in keys and "time" in keys:
        earliest = np.full(keys["group"].max() + 1, np.inf)
        np.minimum.at(earliest, keys["group"], keys["time"])
        keys["time"] = earliest[keys["group"]]
    return keys


def _instants(raw: Raw, feature: Feature) -> Array:
    """Numbers in the order of the times."""
    name = feature.column.name
    if not feature.column.is_ordered:
        raise RulegenError(
            f"--time: {quoted(name)} is {feature.column.kind}, but needs dates or numbers. For"
            " dates as text, name their --date-format."
        )

    def seconds(text: str) -> float:
        if not (found := CLOCK.search(text)):
            return 0.0
        hour, minute, second, half, sign, *zone = found.groups("0")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half != "0" else int(hour)
        lead = (3600 * int(zone[0]) + 60 * int(zone[1])) * (-1 if sign == "-" else 1)
        return 3600 * hours + 60 * int(minute) + float(second) - lead

    if feature.column.kind != "date":
        return feature.codes.astype(float)
    midnights = feature.values.astype("datetime64[D]").astype(float) * 86_400
    texts = as_texts(dict(raw.originals)[name]).to_pylist()
    instants: Array = midnights[feature.codes] + list(map(seconds, texts))
    return instants


def _places(table: Table) -> Array:
    """Each row's place from 0 to below 1. Rows that must stay together have the same."""
    sizes = table.response.amounts.count
    if "time" in table.keys:
        rank = np.unique(table.keys["time"], return_inverse=True)[1]
    else:
        groups = np.unique(table.keys["group"], return_inverse=True)[1]
        rank = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    rows = np.bincount(rank, sizes)
    places: Array = ((np.cumsum(rows) - rows / 2) / rows.sum())[rank]
    return places


def held_out(table: Table, share: float) -> Array:
    """A mask: the latest rows, whole groups, or else that share of each class."""
    if table.keys.keys() & {"group", "time"}:
        held = _places(table) > 1 - share
    else:
        held = np.zeros(len(table), dtype=bool)
        held[table.stratified_rows()] = (
            np.diff(np.floor(np.arange(len(table) + 1) * share + 1e-9)) > 0
        )
    if held.all() or not held.any():
        raise RulegenError(
            "--holdout leaves no rows on one side. Give another share, or more rows."
        )
    return held


def fold_rows(table: Table, count: int) -> list[tuple[Array, Array]]:
    """The rows to learn from and to test on. By time, each fold learns from all before it."""
    by_time, every = "time" in table.keys, np.arange(len(table))
    if not (by_time or "group" in table.keys):
        return [(np.delete(every, rows), rows) for rows in table.fold_rows(count)]
    block = (_places(table) * (count + by_time)).astype(int)
    if len(np.unique(block)) < count + by_time:
        what = "times" if by_time else "groups"
        raise RulegenError(
            f"There are too few {what} of a like size for {count} folds. Give fewer --folds."
        )
    return [
        (every[block < k if by_time else block != k], every[block == k])
        for k in range(by_time, count + by_time)
    ]


def folds(table: Table, count: int) -> Iterator[tuple[Table, Table]]:
    return ((table.take(a), table.take(b)) for a, b in fold_rows(table, count))
