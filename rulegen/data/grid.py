"""Find the table in rows of cells: the header below any title, and what is only padding."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.data.raw import Array, Raw, check_names, check_width
from rulegen.errors import RulegenError, note, plural, quoted

Record = tuple[int, list[str]]  # the line where it starts, and its cells
HEAD = 200  # records looked at to find the header


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for every cell of a row, empty where the file gives none
    where: str
    skip: int  # records before the data
    given: bool


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, the earlier in a tie, and how many rows have it."""
    return next(iter(Counter(map(len, rows)).most_common(1)), (0, 0))


def find_header(head: Sequence[Record], name: str, unit: str, no_header: bool) -> Header:
    rows = [(i, line, cells) for i, (line, cells) in enumerate(head) if filled(cells)]
    if not rows:
        raise RulegenError(f"{name} is empty. It needs a header row and rows of data.")
    check_width(max(len(cells) for _, _, cells in rows), f"{name}, {unit} {rows[0][1]}")
    width, _ = usual_width(cells for _, _, cells in rows)
    if no_header:
        return Header([""] * len(rows[0][2]), name, rows[0][0], given=False)
    # A title fills few of the table's columns, even where a spreadsheet pads it with separators.
    used = len({j for _, _, cells in rows for j, cell in enumerate(cells[:width]) if cell.strip()})
    fullest = max(filled(cells) for _, _, cells in rows)
    at = next(k for k, row in enumerate(rows) if filled(row[2]) > min(used / 2, fullest - 1))
    # In a narrow table "Exported,2024-03-31" is full enough; a gap and a fuller row give it away.
    for k in range(at, min(len(rows) - 2, 20)):
        if filled(rows[k][2]) >= used - (not rows[k][2][0].strip()):
            break
        if rows[k + 1][1] > rows[k][1] + 1 and filled(rows[k + 1][2]) == used:
            at = k + 1
            break
    index, line, names = rows[at]
    where = f"{name}, {unit} {line}"
    if at:
        title = next(cell for cell in rows[0][2] if cell.strip())
        note(f"{where}: taken as the header; skipped {plural(at, unit)} above ({quoted(title)}).")
    below = [cells for _, _, cells in rows[at + 1 :]]
    if len(names) == used - 1 == width - 1 and len({c[0] for c in below if len(c) == width}) == len(
        below
    ):
        note(f"{where}: the header is one name short, so the first column is read as row names.")
        names = ["", *names]
    return Header([cell.strip() for cell in names], where, index + 1, given=True)


def from_records(records: Iterator[Record], header: Header, name: str, unit: str = "line") -> Raw:
    """Collect rows, in batches so that their Python strings need not all exist at once."""
    width = len(header.names)
    needed = max((j + 1 for j, text in enumerate(header.names) if text), default=width)
    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines: list[int] = []
    while batch := list(islice(records, 1 + 500_000 // width)):
        rows = []
        for line, cells in batch:
            if len(cells) != width:
                if not filled(cells):
                    continue
                if len(cells) < needed or filled(cells[width:]):
                    raise RulegenError(
                        f"{name}, {unit} {line}: {plural(len(cells), 'cell')} where the table has "
                        f"{needed} columns, starting {quoted(cells[0])}. Mend or remove the row; "
                        "a cell that holds the delimiter needs quotes."
                    )
                cells = (cells + [""] * width)[:width]
            rows.append(cells)
            lines.append(line)
        for chunk, column in zip(chunks, zip(*rows)):
            chunk.append(pa.array(column, pa.string()))
    columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return from_columns(columns, np.array(lines, dtype=np.int64), header, name, unit)


def from_columns(columns: list[Any], lines: Array, header: Header, name: str, unit: str) -> Raw:
    names, kept = [], []
    for number, (text, column) in enumerate(zip(header.names, columns), 1):
        if text or not _blank(column).all() or (not header.given and number < len(columns)):
            names.append(text or f"column{number}")
            kept.append(column)
            if header.given and not text:
                note(f"{header.where}: column {number} has no name, so it is {names[-1]!r}.")
    check_names(names, header.where, " If that row is data, add --no-header.")
    raw = Raw(name, dict(zip(names, kept)), lines, unit, header_guessed=header.given)
    return _without_totals(_without_blank_rows(raw)) if len(kept) > 1 else raw


def _blank(column: Any) -> Array:
    return np.asarray(pc.equal(pc.binary_length(pc.utf8_trim_whitespace(column)), 0), dtype=bool)


def _without_blank_rows(raw: Raw) -> Raw:
    blank = np.ones(len(raw), dtype=bool)
    for column in raw.cells.values():
        blank &= _blank(column)
        if not blank.any():
            return raw
    note(f"{raw.where(int(blank.argmax()))}: skipped {plural(int(blank.sum()), 'blank row')}.")
    return raw.keep(~blank)


def _without_totals(raw: Raw) -> Raw:
    """A spreadsheet's last row of sums: `Total`, and otherwise only numbers and blanks."""
    if len(raw) < 3:
        return raw
    last = [(column, column[-1].as_py().strip()) for column in raw.cells.values()]
    words = [(column, text) for column, text in last if any(map(str.isalpha, text))]
    if len(words) != 1 or words[0][0] is last[-1][0]:
        return raw
    column, text = words[0]
    if text.casefold().rstrip(":") not in ("total", "totals", "grand total", "sum", "合计", "合計"):
        return raw
    if pc.any(pc.equal(column[:-1], text)).as_py():
        return raw
    note(f"{raw.where(-1)}: skipped a row of totals ({quoted(text)}).")
    cells = {name: column[:-1] for name, column in raw.cells.items()}
    return replace(raw, cells=cells, lines=raw.lines[:-1])
