"""What stands among and below a table's rows without being one: blanks, totals and notes."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import note, plural, quoted
from rulegen.formats.raw import Array, Raw

MOST_NOTES = 20  # lines under a table
SAMPLE = 200  # rows that a total must exceed, before a long column is added up
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "合计", "合計")


def blank(column: Any) -> Array:
    return np.asarray(pc.equal(pc.binary_length(pc.utf8_trim_whitespace(column)), 0), dtype=bool)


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


def without_notes(raw: Raw, short_lines: Collection[int], padded: bool) -> Raw:
    """A note is a line of one cell. With `padded`, it may have the separators of a row."""

    def is_note(j: int) -> bool:
        first, *others = _row(raw, j)
        alone = raw.lines[j] in short_lines or (padded and len(others) > 1 and not any(others))
        return (
            alone
            and not re.fullmatch(r"\W*\d[\W\d]*", first)
            and (not first or _is_new(raw, j, 0) or not any(map(str.isalnum, first)))
        )

    end = len(raw)
    while end > max(2, len(raw) - MOST_NOTES) and is_note(end - 1):
        end -= 1
    if end == len(raw):
        return raw
    said = quoted(_row(raw, end)[0])
    note(f"{raw.where(end)}: skipped {plural(len(raw) - end, raw.unit)} under the table ({said}).")
    return raw.keep(np.arange(len(raw)) < end)


def without_totals(raw: Raw) -> Raw:
    """A closing row is told by its sums, whatever it is called."""
    if len(raw) > 2 and _adds_up(raw):
        label = next(filter(None, _row(raw, len(raw) - 1)))
        note(f"{raw.where(len(raw) - 1)}: skipped a row of totals ({quoted(label)}).")
        raw = raw.keep(np.arange(len(raw)) < len(raw) - 1)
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


def _adds_up(raw: Raw) -> bool:
    """Its words are new, and a number is a sum. If it has only numbers, all are."""
    last, cells = len(raw) - 1, _row(raw, len(raw) - 1)
    numbers = [j for j, cell in enumerate(cells) if re.fullmatch(r"\W*\d[\W\d]*", cell)]
    words = (j for j, cell in enumerate(cells) if cell and j not in numbers)
    if not numbers or not all(_is_new(raw, last, j) for j in words):
        return False
    sums = (_is_sum(raw.originals[j][1]) for j in numbers)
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
        rounding = 0.5 * np.sqrt(len(parts)) / 10 ** len(digits[1]) if digits else 0
        if (
            np.count_nonzero(parts) > 1
            and abs(parts.sum() - total) <= min(rounding, abs(total) / 1000) + abs(total) * 1e-12
        ):
            return True
    return False
