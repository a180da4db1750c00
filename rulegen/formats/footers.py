"""What stands among and below a table's rows without being one: blanks, totals and notes."""

import re
from collections.abc import Collection
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import note, plural, quoted
from rulegen.formats.raw import Array, Raw

MOST_NOTES = 20  # lines under a table
SAMPLE = 200  # rows that a total must exceed, before a long column is added up
FIGURE, WORD = re.compile(r"\W*\d[\W\d]*"), re.compile(r"[^\W_]")
MOST_SUMMARIES = 4  # rows, such as a total and a mean
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "合计", "合計")


def blank(column: Any) -> Array:
    empty = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
    return np.asarray(empty, dtype=bool)


def without_blank_rows(raw: Raw) -> Raw:
    empty = np.ones(len(raw), dtype=bool)
    for _, column in raw.originals:
        empty &= blank(column)
        if not empty.any():
            return raw
    note(f"{raw.where(int(empty.argmax()))}: skipped {plural(int(empty.sum()), 'blank row')}.")
    return raw.keep(~empty)


def _row(raw: Raw, j: int) -> list[str]:
    return [column[j].as_py().strip() for _, column in raw.originals]


def _is_new(raw: Raw, j: int, place: int) -> bool:
    """Whether no row above has this cell."""
    column = raw.originals[place][1]
    return not pc.any(pc.equal(column[:j], column[j])).as_py()


def _may_be_a_name(raw: Raw, j: int) -> bool:
    """Whether this lone cell could start a row: it follows right on a column of names."""
    above = raw.originals[0][1][:j][-SAMPLE:].to_pylist()
    names = 2 * len(set(above)) > len(above) and not all(map(FIGURE.fullmatch, above))
    return bool(names and raw.lines[j] == raw.lines[j - 1] + 1 and WORD.search(_row(raw, j)[0]))


def without_notes(raw: Raw, short_lines: Collection[int], padded: bool) -> Raw:
    """A note is a line of one cell. With `padded`, it may have the separators of a row."""

    def is_note(j: int) -> bool:
        first, *others = _row(raw, j)
        alone = raw.lines[j] in short_lines or (padded and len(others) > 1 and not any(others))
        return (
            alone and not FIGURE.fullmatch(first) and (_is_new(raw, j, 0) or not WORD.search(first))
        )

    end = len(raw)
    while end > max(2, len(raw) - MOST_NOTES) and is_note(end - 1):
        end -= 1
    if end == len(raw) or _may_be_a_name(raw, end):
        return raw
    said = quoted(_row(raw, end)[0])
    note(f"{raw.where(end)}: skipped {plural(len(raw) - end, raw.unit)} under the table ({said}).")
    return raw.keep(np.arange(len(raw)) < end)


def without_totals(raw: Raw) -> Raw:
    """A closing row is told by its sums, whatever it is called."""
    closing = takewhile(partial(_is_summary, raw), range(len(raw) - 1, 1, -1)[:MOST_SUMMARIES])
    if found := [j for j in closing if _adds_up(raw, j)]:
        first, label = found[-1], next(filter(None, _row(raw, found[-1])))
        below = f", and {plural(len(raw) - first - 1, 'row')} below" * (first < len(raw) - 1)
        note(f"{raw.where(first)}: skipped a row of totals ({quoted(label)}){below}.")
        raw = raw.keep(np.arange(len(raw)) < first)
    labels = [
        spell(text) for text in TOTALS for spell in (str, str.capitalize, str.title, str.upper)
    ]
    for j in np.flatnonzero(pc.is_in(raw.originals[0][1], pa.array(labels)))[:1].tolist():
        label, *others = _row(raw, j)
        if not any(map(str.isalpha, "".join(others))):
            note(
                f"{raw.where(j)}: this looks like a row of totals ({quoted(label)}), but is read as"
                " data. If it is one, remove it, or leave it out with --rows FIRST:LAST."
            )
    return raw


def _is_summary(raw: Raw, j: int) -> bool:
    """Its words are new. In a short table any row's may be, so there it has at most one."""
    words = [k for k, cell in enumerate(_row(raw, j)) if cell and not FIGURE.fullmatch(cell)]
    if not words and j < len(raw) - 1:
        return False
    return (j >= 10 or len(words) < 2) and all(_is_new(raw, j, k) for k in words)


def _adds_up(raw: Raw, j: int) -> bool:
    """A number of it is a sum. If it has only numbers, all are."""
    cells = _row(raw, j)
    numbers = [k for k, cell in enumerate(cells) if FIGURE.fullmatch(cell)]
    sums = (_is_sum(raw.originals[k][1][: j + 1]) for k in numbers)
    return any(sums) if len(numbers) < len(cells) else all(sums)


def _is_sum(column: Any) -> bool:
    """Whether the last cell is the sum of the others, to within their rounding."""

    def read(cells: Any, mark: str) -> Array:
        plain = pc.replace_substring_regex(cells, r"^\W*?[-−(]", "-")
        plain = pc.replace_substring(
            pc.replace_substring_regex(plain, rf"[^-\d{mark}]", ""), mark, "."
        )
        is_number = pc.match_substring_regex(plain, r"^-?\d{1,30}(\.\d+)?$")
        return np.asarray(pc.if_else(is_number, plain, "0").cast(pa.float64()))

    for mark in ".,":
        [total] = read(column[-1:], mark)
        if len(column) > SAMPLE and abs(total) <= np.abs(read(column[:SAMPLE], mark)).max():
            continue
        parts = read(column[:-1], mark)
        digits = re.search(rf"[{mark}](\d+)\W*$", column[-1].as_py())
        rounding = (
            0.5 * np.sqrt(len(parts)) / 10 ** len(digits[1]) if digits else 0.5 * (parts % 1).any()
        )
        if (
            np.count_nonzero(parts) > 1
            and abs(parts.sum() - total) <= min(rounding, abs(total) / 1000) + abs(total) * 1e-12
        ):
            return True
    return False
