"""Write a table's cells as delimited text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.cores import across_cores
from rulegen.formats.frames import local_times, map_distinct
from rulegen.model.columns.column import NUMBER
from rulegen.model.language.words import spreadsheet_text

NUMBER_OR_DATE = re.compile(rf"(?!0\d){NUMBER.pattern}|\d{{4}}-\d\d-\d\d")
BATCH_ROWS = 20_000


def header(names: Iterable[str], delimiter: str) -> bytes:
    return _lines([pa.array([name]) for name in names], delimiter)


def rows(columns: Sequence[Any], delimiter: str) -> list[bytes]:
    """Return delimited lines, quoted only where needed. PyArrow would quote all text or none."""
    table = pa.table(list(map(as_texts, columns)), list(map(str, range(len(columns)))))

    def lines(batch: Any) -> bytes:
        return _lines([cells.fill_null("") for cells in batch.columns], delimiter)

    return across_cores(lines, filter(len, table.to_batches(BATCH_ROWS)), BATCH_ROWS * len(columns))


def escape_formulas(cells: Any) -> Any:
    """Escape text that a spreadsheet would run as a formula. Numbers and ISO dates are left."""

    def escape(text: str | None) -> str | None:
        return text if text is None or NUMBER_OR_DATE.fullmatch(text) else spreadsheet_text(text)

    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return cells
    return map_distinct(cells.cast(pa.string()), escape, pa.string())


def as_texts(cells: Any) -> Any:
    """Convert a column to text, keeping a decimal's digits and a timestamp's time and zone."""
    if pa.types.is_timestamp(cells.type):
        local, offsets = local_times(cells)
        texts = pc.replace_substring_regex(local.cast(pa.string()), r"\.0+$", "")
        if offsets is None:
            return texts
        zones = map_distinct(offsets, lambda offset: _zone(offset or 0, cells.type.tz), pa.string())
        return pc.binary_join_element_wise(texts, zones, "")
    if not pa.types.is_decimal(cells.type):  # Arrow writes a small one with an exponent
        with suppress(pa.ArrowException):
            return cells.cast(pa.string())
    form = "{:f}" if pa.types.is_decimal(cells.type) else "{}"
    return pa.array([c if c is None else form.format(c) for c in cells.to_pylist()], pa.string())


def _zone(offset: int, name: str) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return "Z" if name == "UTC" else f"{'-' if offset < 0 else '+'}{hours:02}{minutes:02}"


def _lines(columns: list[Any], delimiter: str) -> bytes:
    def joined(columns: list[Any]) -> bytes:
        lines = pc.binary_join_element_wise(*columns, delimiter)
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        return bytes(whole[0].as_buffer()) + b"\n"

    def quoted_where_needed(column: Any) -> Any:
        needed = pc.match_substring_regex(column, f'["\r\n\\x{ord(delimiter):02x}]')
        inside = pc.replace_substring(column, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', inside, '"', ""), column)

    # No cell needs quotes if the only special bytes are the one that ends each cell.
    text = joined(columns)
    special = len(text) - len(text.translate(None, b'"\r\n' + delimiter.encode()))
    plain = special == len(columns) * len(columns[0])
    return text if plain else joined([quoted_where_needed(column) for column in columns])
