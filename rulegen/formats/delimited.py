"""Read CSV, TSV and their kin, without ever losing a row.

PyArrow reads a file whose rows are one line each. Any other goes through the csv module,
which is slower but knows the line that it is on.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats import grid, regular
from rulegen.formats.raw import Raw, check_width, refuse_cell
from rulegen.model import limits
from rulegen.options import ReadOptions

# The earlier wins a tie: a comma inside cells is far commoner than the others.
DELIMITERS = "\t;|,"
NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
QUOTED_CELL = r'^ *"((?:[^"]|"")*)" *$'
END = "\0end\0"


def read(text: str, name: str, reading: ReadOptions) -> Raw:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    original = text
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _only_lines(text, *grid.header_lines(reading))
    delimiter = _delimiter(text, name, reading.delimiter)
    if delimiter == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    # Most programs write TSV without quoting, so `"pipe` there is text. Quotes have to shape
    # the table only where splitting at tabs gives uneven rows.
    quoting = delimiter != "\t" or ('"' in text and _uneven(text))
    head = list(islice(_records(text, delimiter, quoting, name, quiet=True), grid.HEAD))
    header = grid.find_header(head, name, "line", reading)
    first, last = grid.data_lines(header, reading)
    if reading.rows:
        text = _only_lines(text, first, last)
    raw = None
    if len(head) == grid.HEAD:
        start = next((line for line, _ in head if line >= first), first)
        raw = _regular(text, delimiter, quoting, header, start, name)
    if raw is None:
        records: Iterable[grid.Record] = (
            r for r in _records(text, delimiter, quoting, name) if r[0] >= first
        )
        if len(header.names) == 1:
            records = _with_blank_lines(records, first, name)
        raw = grid.from_records(_with_line_ends(records, original), header, name)
    return replace(
        raw, delimiter=delimiter, quoting=(quoting, quoting and _padded(text, delimiter))
    )


def _only_lines(text: str, first: int, last: int) -> str:
    """The lines before `first` are left empty, so that the others keep their numbers."""
    if first == 1 and last >= len(text):
        return text
    lines = text.split("\n")
    return "\n" * min(first - 1, len(lines)) + "\n".join(lines[first - 1 : last])


def _with_blank_lines(
    records: Iterable[grid.Record], line: int, name: str
) -> Iterator[grid.Record]:
    """With one column, a blank line among the rows is how a missing value is written."""
    blank: list[int] = []
    for start, cells in records:
        yield from ((number, [""]) for number in range(line, start))
        yield start, cells
        blank += range(line, start)
        line = start + 1 + cells[0].count("\n")
    if blank:
        note(f"{name}, line {blank[0]}: read {plural(len(blank), 'blank line')} as missing values.")


def _with_line_ends(records: Iterable[grid.Record], original: str) -> Iterator[grid.Record]:
    """Give line breaks inside cells back the form that the file has."""
    ends = re.findall(r"\r\n?|\n", original) if "\r" in original and '"' in original else []
    for line, cells in records:
        if ends and (breaks := "".join(cells).count("\n")):
            own = iter(ends[line - 1 : line - 1 + breaks])
            cells = [re.sub("\n", lambda _: next(own), cell) for cell in cells]  # noqa: B023
        yield line, cells


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _uneven(text: str) -> bool:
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
    if given is not None:
        delimiter = NAMED.get(given.lower(), given)
        if len(delimiter) != 1 or delimiter in '"\r\n\0' or not delimiter.isascii():
            raise RulegenError(
                f"--delimiter: {quoted(given)} is not usable. Give one character, tab or space."
            )
        return delimiter
    sample = [line[:100_000] for line in islice(_lines(text), 60) if line.strip()]

    def evenness(delimiter: str) -> float:
        shares = [0.0]
        lines = [line.strip(" \n") + "\n" for line in sample]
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
    if not quoting:
        for line, row in enumerate(_checked(_lines(text), delimiter, name), 1):
            cells = row.removesuffix("\n").split(delimiter)
            if len(row) > limits.CELL_CHARACTERS and max(map(len, cells)) > limits.CELL_CHARACTERS:
                refuse_cell(f"{name}, line {line}")
            if row.strip(" \n"):
                yield line, [_unquoted(cell) for cell in cells] if '"' in row else cells
        return
    source: list[str] = []

    def remembered() -> Iterator[str]:
        for row in chain(_checked(_lines(text), delimiter, name), [END]):
            source.append(row)
            yield row

    reader = csv.reader(
        remembered(), delimiter=delimiter, skipinitialspace=_padded(text, delimiter)
    )
    line = 1
    try:
        for cells in reader:
            if len(source) > 1:
                _check_joined(source, len(cells), delimiter, f"{name}, line {line}", quiet)
            if source[0] is not END and source[0].strip(" \n"):
                yield line, cells
            line = reader.line_num + 1
            source.clear()
    except csv.Error:
        refuse_cell(f"{name}, line {line}")


def _padded(text: str, delimiter: str) -> bool:
    """Whether spaces must be skipped to find where a cell starts."""
    pattern = rf'(^|\n|{re.escape(delimiter)}) +"'
    return delimiter == " " or (' "' in text and bool(re.search(pattern, text)))


def _checked(lines: Iterable[str], delimiter: str, name: str) -> Iterator[str]:
    """Refuse an endless row before it is split into millions of strings."""
    for line, row in enumerate(lines, 1):
        if len(row) > limits.CELL_CHARACTERS:
            check_width(row.count(delimiter) // (2 if '"' in row else 1), f"{name}, line {line}")
        yield row


def _unquoted(cell: str) -> str:
    found = re.match(QUOTED_CELL, cell)
    return found[1].replace('""', '"') if found else cell


def _check_joined(source: list[str], width: int, delimiter: str, where: str, quiet: bool) -> None:
    """A quoted cell may hold line breaks, but so may seem two stray quotes with rows between."""
    gap = re.escape(delimiter)
    cell = rf'(?: *+"(?:[^"]++|"")*+" *| *+(?!")[^{gap}\n]*+)'
    if source[-1] is END or not re.fullmatch(rf"{cell}(?:{gap}{cell})*\n?", "".join(source)):
        raise RulegenError(
            f"{where}: a quote opens here and is never closed. Close it, or if it belongs to the "
            'text, double it and quote the cell: "5"" pipe".'
        )
    if not quiet and all(row.count(delimiter) >= width - 1 > 0 for row in source):
        note(
            f"{where}: quotes join this and the next {len(source) - 1} lines into one row, "
            "though each looks like a row. If they are rows, remove the stray quotes."
        )


def _regular(
    text: str, delimiter: str, quoting: bool, header: grid.Header, first: int, name: str
) -> Raw | None:
    """The table, if every line from `first` on is one whole row."""
    if delimiter == " " or (quoting and _padded(text, delimiter)):
        return None
    if (columns := regular.columns(text, first, len(header.names), delimiter, quoting)) is None:
        return None
    if '"' in text and not quoting:
        columns = list(map(_unquoted_all, columns))
    return grid.from_columns(columns, np.arange(len(columns[0])) + first, header, name, "line")


def _unquoted_all(column: Any) -> Any:
    if not pc.any(pc.match_substring(column, '"')).as_py():
        return column
    inner = pc.replace_substring(pc.replace_substring_regex(column, QUOTED_CELL, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, QUOTED_CELL), inner, column)
