"""Read one sheet of a workbook."""

import io
import re
import zipfile
import zlib
from datetime import datetime
from functools import reduce
from typing import Any

from rulegen.data import grid
from rulegen.data.raw import Raw
from rulegen.errors import RulegenError, note, quoted, some, suggest
from rulegen.model import limits
from rulegen.model.columns import show
from rulegen.options import ReadOptions


def read(data: bytes, name: str, reading: ReadOptions) -> Raw:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose(book, name, reading.sheet)
        rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RulegenError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV, "
            "without a password; unpack a zip archive first."
        ) from None
    first = sheet.start[0] + 1 if sheet.start else 1
    records = [(line, [_text(cell) for cell in row]) for line, row in enumerate(rows, first)]
    header = grid.find_header(records[: grid.HEAD], name, "row", reading.no_header)
    return grid.from_records(iter(records[header.skip :]), header, name, "row")


def _check_size(data: bytes, name: str) -> None:
    """A sheet is loaded as one rectangle, so a stray cell in a far corner fills the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
            raise RulegenError(
                f"{name} unpacks to over the limit of {limits.UNPACKED_BYTES >> 30} GB. "
                "Save it as CSV."
            )
        for part in archive.namelist():
            with archive.open(part) as stream:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
            width = reduce(lambda n, letter: 26 * n + letter - 64, corner[1], 0) if corner else 0
            if corner and width * int(corner[2]) > limits.WORKBOOK_CELLS:
                raise RulegenError(
                    f"{name}: a sheet reaches {(corner[1] + corner[2]).decode()}, over the limit of"
                    f" {limits.WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _choose(book: Any, name: str, wanted: str | int | None) -> Any:
    names: list[str] = book.sheet_names
    if wanted is not None:
        by_position = {str(number): sheet for number, sheet in enumerate(names, 1)}
        by_name = {sheet.casefold(): sheet for sheet in names}
        if (found := (by_position | by_name).get(str(wanted).casefold())) is None:
            raise RulegenError(
                f"{name} has no sheet {quoted(wanted)}. {suggest(str(wanted), names)}"
            )
        return book.get_sheet_by_name(found)
    sheets = map(book.get_sheet_by_name, names)
    sheet = next(
        (s for s in sheets if s.height > 2 and s.width > 1), None
    ) or book.get_sheet_by_index(0)
    if others := [other for other in names if other != sheet.name]:
        note(f"{name}: read sheet {quoted(sheet.name)}. --sheet picks another: {some(others)}.")
    return sheet


def _text(cell: Any) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return show(cell) if isinstance(cell, float | bool) else str(cell)
