"""Read one sheet of a workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import IO, Any

from rulegen.errors import RulegenError, note, plural, quoted, some, suggest
from rulegen.formats import grid, rule_engines
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import show
from rulegen.options import ReadOptions

# Captures the column letters and row number of a cell that has content, in a sheet's XML.
FILLED_CELL = re.compile(rb"""[<:]c(?=\s)[^>]*?\sr=["']([A-Z]{1,3})(\d{1,9})["'][^>]*(?<!/)>""")


def read(data: bytes, name: str, reading: ReadOptions) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(book, name, reading.sheet)
        rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RulegenError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV, "
            "without a password; unpack a zip archive first."
        ) from None
    top, left = sheet.start or (0, 0)
    records = [(line, list(map(_text, row))) for line, row in enumerate(rows, top + 1)]

    def lines(first: int, last: int) -> list[grid.Record]:
        return [record for record in records if first <= record[0] <= last]

    cells_at_top = (cell for _, cells in records[: grid.HEAD] for cell in cells)
    if reading.is_policy and any(map(rule_engines.DROOLS_TABLE.match, cells_at_top)):
        rule_engines.refuse(name, "Drools")
    header = grid.find_header(lines(*grid.header_lines(reading))[: grid.HEAD], name, "row", reading)
    merged_ranges = _merged_ranges(sheet)
    if reading.is_policy:
        header = _with_merged_rows(header, dict(records), merged_ranges, left)
    first, last = grid.data_lines(header, reading)
    for (start, column), (end, _) in merged_ranges:
        if start < header.line < first <= end + 1 and header.given:
            grid.refuse_long_header(
                header.where, "the header is merged with the row below", end + 2
            )
        if start >= max(header.line, top) and 0 <= column - left < sheet.width:
            merged = [cells for _, cells in records[start - top : end - top + 1]]
            for cells in merged[1:]:  # each row shows the value, though only the first holds it
                cells[column - left] = merged[0][column - left]
    across = [row + 1 for (row, start), (_, end) in merged_ranges if start < end]
    if line := min((line for line in across if first <= line <= last), default=None):
        note(f"{name}, row {line}: a cell merged across columns is read in its first column only.")
    return grid.from_records(iter(lines(first, last)), header, name, "row")


def _with_merged_rows(
    header: grid.Header, rows: dict[int, list[str]], merged_ranges: Sequence[Any], left: int
) -> grid.Header:
    """Extend a header over the rows that merged cells join to it. The lowest name counts."""
    first = last = header.line
    groups = set()  # the cells that head several columns, such as "Conditions"
    for (top, start), (bottom, end) in sorted(merged_ranges):
        top, bottom, start, end = top + 1, bottom + 1, start - left, end - left
        if top > last or bottom < header.line - 1:
            continue
        first, last = min(first, top), max(last, bottom)
        if grid.filled(rows.get(bottom + 1, [])[start : end + 1]) > 1:
            groups.add((top, start))
            last = max(last, bottom + 1)
    names = [""] * len(header.names)
    for line in range(first, last + 1):
        for j, cell in enumerate(rows.get(line, [])[: len(names)]):
            if cell.strip() and (line, j) not in groups:
                names[j] = cell.strip()
    return replace(header, names=names, line=last)


def _check_size(data: bytes, name: str) -> None:
    """Refuse a sheet that would fill the memory: it loads as one rectangle, stray cells too."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
            raise RulegenError(
                f"{name} unpacks to over the limit of {limits.UNPACKED_BYTES >> 30} GB. "
                "Save it as CSV."
            )
        for part in archive.namelist():
            with archive.open(part) as stream:
                column, row, cells = _extent(stream)
            size = row * reduce(lambda n, letter: 26 * n + letter - 64, column, 0)
            limit = min(limits.WORKBOOK_CELLS, limits.EMPTY_WORKBOOK_CELLS + 10 * cells)
            if size > limit:
                raise RulegenError(
                    f"{name}: a sheet with {plural(cells, 'filled cell')} reaches"
                    f" {column.decode()}{row}, over its limit of {limit:,} cells. Delete stray"
                    " cells, or save it as CSV."
                )


def _extent(stream: IO[bytes]) -> tuple[bytes, int, int]:
    """Return a sheet's last column, last row and count of filled cells. It may lack <dimension>."""
    columns, last_row, count = {b""}, 0, 0
    rest = b""
    while data := stream.read(2**22):
        chunk, mark, rest = (rest[-1000:] + data).rpartition(b"<")  # the last tag may be cut
        rest = mark + rest
        if references := FILLED_CELL.findall(chunk):
            letters, rows = zip(*references)
            columns.update(letters)
            last_row, count = max(last_row, *map(int, set(rows))), count + len(references)
    return max(columns, key=lambda letters: (len(letters), letters)), last_row, count


def _choose_sheet(book: Any, name: str, wanted: str | int | None) -> Any:
    """Return the sheet with this name or position, or else the first that holds a table."""
    names: list[str] = book.sheet_names
    if wanted is not None:
        by_position = {str(number): sheet for number, sheet in enumerate(names, 1)}
        by_name = {sheet.casefold(): sheet for sheet in names}
        if (sheet_name := (by_position | by_name).get(str(wanted).casefold())) is None:
            raise RulegenError(
                f"{name} has no sheet {quoted(wanted)}. {suggest(str(wanted), names)}", "sheet"
            )
        return _load_sheet(book, sheet_name)
    sheets = (_load_sheet(book, sheet_name) for sheet_name in names)
    tables = (sheet for sheet in sheets if sheet.height > 2 and sheet.width > 1)
    sheet = next(tables, None) or _load_sheet(book, next(iter(names), ""))
    if others := [other for other in names if other != sheet.name]:
        note(
            f"{name}: read sheet {quoted(sheet.name)}. {option_name('sheet')} picks another:"
            f" {some(others)}."
        )
    return sheet


def _load_sheet(book: Any, name: str) -> Any:
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # as in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: Any) -> Sequence[Any]:
    from python_calamine import MergedCellsNotSupported

    try:
        return sheet.merged_cell_ranges or ()
    except MergedCellsNotSupported:
        return ()


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, (float, bool)):
        return show(cell)
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)
