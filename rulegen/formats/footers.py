"""Remove the lines that are not data: blank rows, and totals and notes under the table."""

import re
from collections.abc import Collection
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import note, plural, quoted, warn
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name

MOST_NOTES = 20  # lines under a table
SAMPLE = 200  # a long column is added up only if its last cell exceeds this many first cells
NUMBER_LIKE, WORD = re.compile(r"\W*\d[\W\d]*"), re.compile(r"[^\W_]")
MOST_SUMMARIES = 4  # rows, such as a total and a mean
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "合计", "合計")


def blank(column: Any) -> Array:
    empty = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
    return np.asarray(empty, dtype=bool)


def without_blank_rows(raw: RawTable) -> RawTable:
    empty = np.ones(len(raw), dtype=bool)
    for _, column in raw.originals:
        empty &= blank(column)
        if not empty.any():
            return raw
    note(f"{raw.where(int(empty.argmax()))}: skipped {plural(int(empty.sum()), 'blank row')}.")
    return raw.keep(~empty)


def _cells(raw: RawTable, row: int) -> list[str]:
    return [column[row].as_py().strip() for _, column in raw.originals]


def _is_new(raw: RawTable, row: int, position: int) -> bool:
    """Whether no row above has this cell."""
    column = raw.originals[position][1]
    return bool(pc.index(column[:row], column[row]).as_py() < 0)


def _may_be_a_name(raw: RawTable, row: int) -> bool:
    """Whether a lone cell may be a row's name: it directly follows a column of names."""
    above = raw.originals[0][1][:row][-SAMPLE:].to_pylist()
    names = 2 * len(set(above)) > len(above) and not all(map(NUMBER_LIKE.fullmatch, above))
    return bool(
        names and raw.lines[row] == raw.lines[row - 1] + 1 and WORD.search(_cells(raw, row)[0])
    )


def without_notes(raw: RawTable, short_lines: Collection[int], padded: bool) -> RawTable:
    """Drop closing lines of one cell. With `padded`, empty cells may follow that cell."""

    def is_note(row: int) -> bool:
        first, *others = _cells(raw, row)
        alone = raw.lines[row] in short_lines or (padded and len(others) > 1 and not any(others))
        if not alone or NUMBER_LIKE.fullmatch(first):
            return False
        return _is_new(raw, row, 0) or not WORD.search(first)

    end = len(raw)
    while end > max(2, len(raw) - MOST_NOTES) and is_note(end - 1):
        end -= 1
    if end == len(raw) or _may_be_a_name(raw, end):
        return raw
    example = quoted(_cells(raw, end)[0])
    note(
        f"{raw.where(end)}: skipped {plural(len(raw) - end, raw.unit)} under the table ({example})."
    )
    return raw.keep(np.arange(len(raw)) < end)


def without_totals(raw: RawTable) -> RawTable:
    """Drop closing rows that sum the rows above. A row merely labelled "Total" gets a note."""
    closing = takewhile(partial(_is_summary, raw), range(len(raw) - 1, 1, -1)[:MOST_SUMMARIES])
    if total_rows := [row for row in closing if _adds_up(raw, row)]:
        first, label = total_rows[-1], next(filter(None, _cells(raw, total_rows[-1])))
        rows_below = len(raw) - first - 1
        below = f", and {plural(rows_below, 'row')} below" if rows_below else ""
        note(f"{raw.where(first)}: skipped a row of totals ({quoted(label)}){below}.")
        raw = raw.keep(np.arange(len(raw)) < first)
    labels = [
        spell(text) for text in TOTALS for spell in (str, str.capitalize, str.title, str.upper)
    ]
    for row in np.flatnonzero(pc.is_in(raw.originals[0][1], pa.array(labels)))[:1].tolist():
        label, *others = _cells(raw, row)
        if not any(map(str.isalpha, "".join(others))):
            warn(
                f"{raw.where(row)}: this looks like a row of totals ({quoted(label)}), but is read"
                " as data. If it is one, remove it, or leave it out with"
                f" {option_name('rows', placeholder='FIRST:LAST')}."
            )
    return raw


def _is_summary(raw: RawTable, row: int) -> bool:
    """Whether a row could be a total or a mean, because its words occur in no row above.

    In a short table any row's words may be new, so there a summary has at most one word.
    """
    words = [
        k for k, cell in enumerate(_cells(raw, row)) if cell and not NUMBER_LIKE.fullmatch(cell)
    ]
    if not words and row < len(raw) - 1:
        return False
    return (row >= 10 or len(words) < 2) and all(_is_new(raw, row, k) for k in words)


def _adds_up(raw: RawTable, row: int) -> bool:
    """Whether some number in the row is its column's sum. In a row of only numbers, all must be."""
    cells = _cells(raw, row)
    numbers = [k for k, cell in enumerate(cells) if NUMBER_LIKE.fullmatch(cell)]
    sums = (_is_sum(raw.originals[k][1][: row + 1]) for k in numbers)
    return any(sums) if len(numbers) < len(cells) else all(sums)


def _is_sum(column: Any) -> bool:
    """Whether the last cell is the sum of the others, to within their rounding."""

    def read(cells: Any, mark: str) -> Array:
        plain = pc.replace_substring_regex(cells, r"^\W*?[-−(]", "-")
        plain = pc.replace_substring_regex(plain, rf"[^-\d{mark}]", "")
        plain = pc.replace_substring(plain, mark, ".")
        is_number = pc.match_substring_regex(plain, r"^-?\d{1,30}(\.\d+)?$")
        return np.asarray(pc.if_else(is_number, plain, "0").cast(pa.float64()))

    for mark in ".,":
        [total] = read(column[-1:], mark)
        if len(column) > SAMPLE and abs(total) <= np.abs(read(column[:SAMPLE], mark)).max():
            continue
        parts = read(column[:-1], mark)
        decimals = re.search(rf"[{mark}](\d+)\W*$", column[-1].as_py())
        if decimals:
            rounding = 0.5 * np.sqrt(len(parts)) / 10 ** len(decimals[1])
        else:
            rounding = 0.5 if (parts % 1).any() else 0.0
        tolerance = min(rounding, abs(total) / 1000) + abs(total) * 1e-12
        if np.count_nonzero(parts) > 1 and abs(parts.sum() - total) <= tolerance:
            return True
    return False
