"""Read CSV, TSV and their kin, without ever losing a row.

PyArrow reads a file whose rows are one line each. Any other goes through the csv module,
which is slower but knows the line that it is on.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from rulegen.errors import RulegenError, holding_notes, note, option_error, plural, quoted, warn
from rulegen.formats import grid, regular
from rulegen.formats.raw import Opener, RawTable, check_width, refuse_cell
from rulegen.model import limits
from rulegen.options import ReadOptions

# The earlier wins a tie: a comma inside cells is far commoner than the others.
DELIMITERS = "\t;|,"
ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
OPENING_LINES = grid.HEAD + 50  # enough to find the layout, even with some blank ones
END = "\0end\0"  # fed to the csv module after the last line, to expose a quote left open


class Layout(NamedTuple):
    """How a text sets out its table, as far as its first records show."""

    delimiter: str
    quoting: bool
    header: grid.Header
    first_row: int | None  # a line number, or None if the file is too short to gain from PyArrow


def read(text: str, name: str, reading: ReadOptions) -> RawTable:
    original = text
    text, layout = _find_layout(text, name, reading)
    delimiter, quoting, header, _ = layout
    first, last = grid.data_lines(header, reading)
    if reading.rows:
        text = _only_lines(text, first, last)
    spaces_before_quotes = quoting and _skips_spaces(text, delimiter)
    if not spaces_before_quotes and (raw := _read_with_arrow(text, layout, name)) is not None:
        return raw
    records = _records(text, delimiter, quoting, name)
    records = (record for record in records if record[0] >= first)
    if len(header.names) == 1:
        records = _with_blank_lines(records, first, name)
    raw = grid.from_records(_with_line_ends(records, original), header, name)
    return replace(raw, delimiter=delimiter, quoting=(quoting, spaces_before_quotes))


def read_undecoded(
    opened: Opener, opening: str, name: str, reading: ReadOptions
) -> RawTable | None:
    """Read a UTF-8 file straight from its bytes, given its first OPENING_LINES lines as text.

    Return None, and give no note, unless the result is sure to be that of `read`.
    """
    if reading.rows or opening.count("\r") != opening.count("\r\n"):
        return None
    with holding_notes() as notes:
        try:
            opening, layout = _find_layout(opening, name, reading)
        except RulegenError:  # perhaps only because the opening ends inside quotes
            return None
        if layout.quoting and _skips_spaces(opening, layout.delimiter):
            return None
        # Whether quotes enclose tabs is judged by the first lines, so most of them must be rows.
        if layout.header.line >= grid.HEAD // 2:
            return None
        if (raw := _read_with_arrow(opened, layout, name)) is None:
            return None
    for held in notes:
        note(held.message, choice=held.choice)
    return raw


def _find_layout(text: str, name: str, reading: ReadOptions) -> tuple[str, Layout]:
    """Return the text with plain line ends and without lines above the header, and its layout."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _only_lines(text, *grid.header_lines(reading))
    delimiter = _delimiter(text, name, reading.delimiter)
    if delimiter == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    # Most programs write TSV without quoting, so `"pipe` there is text. Quotes enclose cells
    # only if splitting at every tab would give uneven rows.
    quoting = delimiter != "\t" or ('"' in text and _has_quoted_tabs(text))
    head = list(islice(_records(text, delimiter, quoting, name, quiet=True), grid.HEAD))
    header = grid.find_header(head, name, "line", reading)
    first, _ = grid.data_lines(header, reading)
    first_row = next((line for line, _ in head if line >= first), first)
    return text, Layout(delimiter, quoting, header, first_row if len(head) == grid.HEAD else None)


def _only_lines(text: str, first: int, last: int) -> str:
    """Keep the lines `first` to `last`. Earlier ones are emptied, so line numbers still hold."""
    if first == 1 and last >= len(text):
        return text
    lines = text.split("\n")
    return "\n" * min(first - 1, len(lines)) + "\n".join(lines[first - 1 : last])


def _with_blank_lines(
    records: Iterable[grid.Record], line: int, name: str
) -> Iterator[grid.Record]:
    """Add a record for each blank line, which in a one-column file is a missing value."""
    blank: list[int] = []
    for start, cells in records:
        yield from ((number, [""]) for number in range(line, start))
        yield start, cells
        blank += range(line, start)
        line = start + 1 + cells[0].count("\n")
    if blank:
        note(f"{name}, line {blank[0]}: read {plural(len(blank), 'blank line')} as missing values.")


def _with_line_ends(records: Iterable[grid.Record], original: str) -> Iterator[grid.Record]:
    """Restore the file's CR or CRLF in line breaks that are inside cells."""
    ends = re.findall(r"\r\n?|\n", original) if "\r" in original and '"' in original else []
    for line, cells in records:
        if ends and (breaks := "".join(cells).count("\n")):
            cell_ends = iter(ends[line - 1 : line - 1 + breaks])
            cells = [re.sub("\n", lambda _: next(cell_ends), cell) for cell in cells]  # noqa: B023
        yield line, cells


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _has_quoted_tabs(text: str) -> bool:
    """Whether a line with a quote has another number of tabs than the table's rows."""
    width, _ = grid.usual_width(
        line.split("\t") for line in islice(_lines(text), grid.HEAD) if line.strip()
    )
    return any(
        '"' in line
        and line.count("\t") != width - 1
        and re.search(r'(^|\t) *"[^"\t]*(""[^"\t]*)*(\t|$)', line)
        for line in _lines(text)
    )


def _delimiter(text: str, name: str, given: str | None) -> str:
    """Return the given delimiter, or else the one that splits the first lines most evenly."""
    if given is not None:
        delimiter = ALIASES.get(given.lower(), given)
        if len(delimiter) != 1 or delimiter in '"\r\n\0' or not delimiter.isascii():
            raise option_error(
                "delimiter", f"{quoted(given)} is not usable. Give one character, tab or space."
            )
        return delimiter
    first_lines = [line[:100_000] for line in islice(_lines(text), 60) if line.strip()]

    def evenness(delimiter: str) -> float:
        """Return the share of rows that have the commonest number of cells."""
        shares = [0.0]
        lines = [line.strip(" \n") + "\n" for line in first_lines]
        if not any(delimiter in line for line in lines):
            return 0.0
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
            reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
            try:
                rows = list(reader)
            except csv.Error:
                continue
            width, count = grid.usual_width(row for row in rows if len(row) > 1)
            shares.append(count / len(rows) if width else 0)
        return max(shares)

    shares = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(shares, key=shares.__getitem__)
    return " " if shares[best] < 0.5 and evenness(" ") > max(0.7, shares[best]) else best


def _records(
    text: str, delimiter: str, quoting: bool, name: str, quiet: bool = False
) -> Iterator[grid.Record]:
    """Yield the line number and cells of each row that is not blank."""
    if not quoting:
        for line, row in enumerate(_width_checked(_lines(text), delimiter, name), 1):
            cells = row.removesuffix("\n").split(delimiter)
            if len(row) > limits.CELL_CHARACTERS and max(map(len, cells)) > limits.CELL_CHARACTERS:
                refuse_cell(f"{name}, line {line}")
            if row.strip(" \n"):
                yield line, [_unquoted(cell) for cell in cells] if '"' in row else cells
        return
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for row in chain(_width_checked(_lines(text), delimiter, name), [END]):
            lines.append(row)
            yield row

    reader = csv.reader(
        remembered(), delimiter=delimiter, skipinitialspace=_skips_spaces(text, delimiter)
    )
    line = 1
    try:
        for cells in reader:
            if len(lines) > 1:
                _check_multiline_row(lines, len(cells), delimiter, f"{name}, line {line}", quiet)
            if lines[0] is not END and lines[0].strip(" \n"):
                yield line, cells
            line = reader.line_num + 1
            lines.clear()
    except csv.Error:
        refuse_cell(f"{name}, line {line}")


def _skips_spaces(text: str, delimiter: str) -> bool:
    """Whether spaces must be skipped to find where a cell starts."""
    pattern = regular.spaces_before_quote(delimiter)
    return delimiter == " " or (' "' in text and bool(re.search(pattern, text)))


def _width_checked(lines: Iterable[str], delimiter: str, name: str) -> Iterator[str]:
    """Refuse an endless row before it is split into millions of strings."""
    for line, row in enumerate(lines, 1):
        if len(row) > limits.CELL_CHARACTERS:
            check_width(row.count(delimiter) // (2 if '"' in row else 1), f"{name}, line {line}")
        yield row


def _unquoted(cell: str) -> str:
    match = re.match(regular.QUOTED_CELL, cell)
    return match[1].replace('""', '"') if match else cell


def _check_multiline_row(
    row_lines: list[str], width: int, delimiter: str, where: str, quiet: bool
) -> None:
    """Check that a row of several lines is not really rows between two stray quotes."""
    gap = re.escape(delimiter)
    cell = rf'(?: *+"(?:[^"]++|"")*+" *| *+(?!")[^{gap}\n]*+)'
    if row_lines[-1] is END or not re.fullmatch(rf"{cell}(?:{gap}{cell})*\n?", "".join(row_lines)):
        raise RulegenError(
            f"{where}: a quote opens here and is never closed. Close it, or if it belongs to the "
            'text, double it and quote the cell: "5"" pipe".'
        )
    if not quiet and all(row.count(delimiter) >= width - 1 > 0 for row in row_lines):
        warn(
            f"{where}: quotes join this and the next {len(row_lines) - 1} lines into one row, "
            "though each looks like a row. If they are rows, remove the stray quotes."
        )


def _read_with_arrow(source: str | Opener, layout: Layout, name: str) -> RawTable | None:
    """Return the table, or None unless every line from its first row on is one whole row."""
    delimiter, quoting, header, first = layout
    if first is None or delimiter == " ":
        return None
    if (columns := regular.columns(source, first, len(header.names), delimiter, quoting)) is None:
        return None
    lines = np.arange(first, first + len(columns[0]))
    raw = grid.from_columns(columns, lines, header, name, "line")
    return replace(raw, delimiter=delimiter, quoting=(quoting, False))
