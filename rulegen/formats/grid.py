"""Find the table in rows of cells: skip titles, read the header and drop padding."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from rulegen.errors import RulegenError, note, plural, quoted, some
from rulegen.formats import footers
from rulegen.formats.raw import Array, RawTable, check_width, uniquely_named
from rulegen.interface import option_name
from rulegen.options import ReadOptions

Record = tuple[int, list[str]]  # the line where it starts, and its cells
HEAD = 200  # records looked at to find the header
TYPE_WORD = re.compile(
    r"(?i)discrete|continuous|nominal|ordinal|categor(y|ical)|numeric|number|real|double|decimal"
    r"|(big|small|u)?int(eger)?\d*|float\d*|n?(var)?char(acter)?|str(ing)?|text|object|bool(ean)?"
    r"|date(time\d*)?|time(stamp)?|factor|chr|dbl|fct|lgl"
)


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for every cell of a row, empty where the file gives none
    where: str
    line: int  # the last line before the data
    given: bool  # whether the file has a header row
    every_row: bool = False  # keep blank rows and totals too


def filled(cells: Sequence[str]) -> int:
    return len(list(filter(str.strip, cells)))


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """Return the commonest number of cells (the earlier in a tie), and how many rows have it."""
    return next(iter(Counter(map(len, rows)).most_common(1)), (0, 0))


def data_lines(header: Header, reading: ReadOptions) -> tuple[int, int]:
    first, last = reading.rows or (1, sys.maxsize)
    return max(first, header.line + 1), last


def header_lines(reading: ReadOptions) -> tuple[int, int]:
    """Return the first and last line in which to look for the header and the table's shape."""
    first, last = reading.rows or (1, sys.maxsize)
    return reading.header or (first if reading.no_header else 1), max(last, reading.header or 1)


def find_header(head: Sequence[Record], name: str, unit: str, reading: ReadOptions) -> Header:
    """Find the header among the first records, unless the options say where it is."""
    rows = [(line, cells) for line, cells in head if any(map(str.strip, cells))]
    if reading.header and not (rows and rows[0][0] == reading.header):
        raise RulegenError(
            f"{name}, {unit} {reading.header} is empty. Name another {option_name('header')}.",
            "header",
        )
    if not rows:
        raise RulegenError(f"{name} is empty. It needs a header row and rows of data.")
    check_width(max(len(cells) for _, cells in rows), f"{name}, {unit} {rows[0][0]}")
    if reading.no_header:
        return Header([""] * len(rows[0][1]), name, rows[0][0] - 1, False, reading.every_row)
    width, _ = usual_width(cells for _, cells in rows)
    columns = zip_longest(*(cells[:width] for _, cells in rows), fillvalue="")
    used_columns = sum(any(map(str.strip, column)) for column in columns)
    titles = 0 if reading.header else _count_titles(rows, used_columns)
    line, names = rows[titles]
    where, below = f"{name}, {unit} {line}", [cells for _, cells in rows[titles + 1 :]]
    if titles:
        title = next(cell for cell in rows[0][1] if cell.strip())
        skipped = f"skipped {plural(titles, unit)} above ({quoted(title)})"
        note(f"{where}: taken as the header; {skipped}.", choice=("header", line))
    first_cells = {cells[0] for cells in below if len(cells) == width}
    if len(names) == used_columns - 1 == width - 1 and len(first_cells) == len(below):
        note(
            f"{where}: the header is one name short, so the first column is read as row names.",
            choice=("row names", 1),
        )
        names = ["", *names]
    if not reading.rows:
        _refuse_row_of_types(rows[titles + 1 :], name, unit)
    return Header([cell.strip() for cell in names], where, line, True, reading.every_row)


def _refuse_row_of_types(rows: Sequence[Record], name: str, unit: str) -> None:
    """Refuse a row of column types, which some programs write under the header."""
    if len(rows) < 4:
        return
    (line, cells), later = rows[0], [cells for _, cells in rows[3:]]
    types = {j: cell for j, cell in enumerate(cells) if cell.strip()}
    words = (re.sub(r"[(\[].*|\W", "", cell) for cell in types.values())
    if len(types) < 2 or not all(map(TYPE_WORD.fullmatch, words)):
        return
    if not any(row[j : j + 1] == [cell] for row in later for j, cell in types.items()):
        problem = f"this looks like a row of types ({some(types.values(), 3)}), not of data"
        refuse_long_header(f"{name}, {unit} {line}", problem, line + 1)


def refuse_long_header(where: str, problem: str, first_data_line: int) -> NoReturn:
    example = option_name("rows", f"{first_data_line}:")
    raise RulegenError(f"{where}: {problem}. Say where the data starts, as in {example}", "rows")


def _count_titles(rows: Sequence[Record], used_columns: int) -> int:
    """Return how many rows stand above the header."""
    # A title fills few of the table's columns, even where a spreadsheet pads it with separators.
    sizes = [filled(cells) for _, cells in rows]
    titles = next(k for k, size in enumerate(sizes) if size > min(used_columns / 2, max(sizes) - 1))
    # In a narrow table "Exported,2024-03-31" is full enough; a gap and a fuller row give it away.
    for k in range(titles, min(len(rows) - 2, 20)):
        unnamed_first_column = not rows[k][1][0].strip()
        if sizes[k] >= used_columns - unnamed_first_column:
            break
        if rows[k + 1][0] > rows[k][0] + 1 and sizes[k + 1] == used_columns:
            return k + 1
    return titles


def from_records(
    records: Iterator[Record], header: Header, name: str, unit: str = "line"
) -> RawTable:
    """Collect rows, in batches so that their Python strings need not all exist at once."""
    width = len(header.names)
    needed = max((j + 1 for j, text in enumerate(header.names) if text), default=width)
    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines: list[int] = []
    ragged: dict[int, list[str]] = {}
    while batch := list(islice(records, 1 + 500_000 // width)):
        rows = []
        for line, cells in batch:
            if len(cells) != width:
                if not filled(cells):
                    continue
                if len(cells) < needed or filled(cells[width:]):
                    ragged[line] = cells
                    # One cell alone may yet prove to be a note under the table.
                    if len(cells) > 1 or len(ragged) > footers.MOST_NOTES:
                        _refuse_ragged(min(ragged.items()), needed, name, unit)
                cells = (cells + [""] * width)[:width]
            rows.append(cells)
            lines.append(line)
        for chunk, column in zip(chunks, zip(*rows)):
            chunk.append(pa.array(column, pa.string()))
    columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    raw = from_columns(columns, np.array(lines, dtype=np.int64), header, name, unit, set(ragged))
    for line, cells in ragged.items():
        if line in raw.lines:  # so it was not dropped as a note
            _refuse_ragged((line, cells), needed, name, unit)
    return raw


def _refuse_ragged(record: Record, needed: int, name: str, unit: str) -> NoReturn:
    line, cells = record
    raise RulegenError(
        f"{name}, {unit} {line}: {plural(len(cells), 'cell')} where the table has {needed} columns,"
        f" starting {quoted(cells[0])}. Correct the row, or leave it out with"
        f" {option_name('rows', placeholder='FIRST:LAST')}. A cell that holds the delimiter needs"
        " quotes."
    )


def from_columns(
    columns: list[Any],
    lines: Array,
    header: Header,
    name: str,
    unit: str,
    short_lines: Collection[int] = (),
) -> RawTable:
    """Name the columns, and drop unnamed empty ones and the rows that are not data."""
    names, kept = [], []
    for number, (text, column) in enumerate(zip(header.names, columns), 1):
        if text or not footers.blank(column).all() or (not header.given and number < len(columns)):
            names.append(text or f"column{number}")
            kept.append(column)
            if header.given and not text:
                note(
                    f"{header.where}: column {number} has no name, so it is {names[-1]!r}.",
                    choice=("unnamed", number),
                )
    originals = list(zip(names, kept))
    raw = RawTable(
        name, uniquely_named(originals), originals, lines, unit, header_guessed=header.given
    )
    if len(kept) < 2:
        return raw
    if header.every_row:
        return footers.without_notes(raw, short_lines, padded=False)
    raw = footers.without_notes(footers.without_blank_rows(raw), short_lines, padded=True)
    return footers.without_totals(raw)
