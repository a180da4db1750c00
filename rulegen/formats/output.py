"""Write a table's cells as delimited text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.cores import across_cores
from rulegen.formats.frames import local_times
from rulegen.model.columns.column import NUMBER
from rulegen.model.language.words import spreadsheet_text

TYPED = re.compile(rf"(?!0\d){NUMBER.pattern}|\d{{4}}-\d\d-\d\d")
ROWS = 20_000  # joined at a time


def header(names: Iterable[str], delimiter: str) -> bytes:
    return _lines([pa.array([name]) for name in names], delimiter)


def rows(columns: Sequence[Any], delimiter: str) -> list[bytes]:
    """PyArrow's own writer quotes every text cell, or none."""
    table = pa.table(list(map(as_texts, columns)), list(map(str, range(len(columns)))))

    def lines(batch: Any) -> bytes:
        return _lines([cells.fill_null("") for cells in batch.columns], delimiter)

    return across_cores(lines, filter(len, table.to_batches(ROWS)), ROWS * len(columns))


def guarded(cells: Any) -> Any:
    """A workbook's cells are all text by now, so numbers and days are told by their form."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return cells
    distinct = pc.unique(cells := cells.cast(pa.string()))
    texts = [
        text if text is None or TYPED.fullmatch(text) else spreadsheet_text(text)
        for text in distinct.to_pylist()
    ]
    return pa.array(texts, pa.string()).take(pc.index_in(cells, distinct))


def as_texts(cells: Any) -> Any:
    """With every digit of a decimal, and a timestamp's time and zone."""
    if pa.types.is_timestamp(cells.type):
        local, leads = local_times(cells)
        texts = pc.replace_substring_regex(local.cast(pa.string()), r"\.0+$", "")
        if leads is None:
            return texts
        distinct = pc.unique(leads)
        zones = pa.array([_zone(lead or 0, cells.type.tz) for lead in distinct.to_pylist()])
        return pc.binary_join_element_wise(texts, zones.take(pc.index_in(leads, distinct)), "")
    if not pa.types.is_decimal(cells.type):  # Arrow writes a small one with an exponent
        with suppress(pa.ArrowException):
            return cells.cast(pa.string())
    form = "{:f}" if pa.types.is_decimal(cells.type) else "{}"
    return pa.array([c if c is None else form.format(c) for c in cells.to_pylist()], pa.string())


def _zone(lead: int, name: str) -> str:
    hours, minutes = divmod(abs(lead) // 60, 60)
    return "Z" if name == "UTC" else f"{'-' if lead < 0 else '+'}{hours:02}{minutes:02}"


def _lines(columns: list[Any], delimiter: str) -> bytes:
    def joined(columns: list[Any]) -> bytes:
        lines = pc.binary_join_element_wise(*columns, delimiter)
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        return bytes(whole[0].as_buffer()) + b"\n"

    def quoted_where_needed(column: Any) -> Any:
        needed = pc.match_substring_regex(column, f'["\r\n\\x{ord(delimiter):02x}]')
        inside = pc.replace_substring(column, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', inside, '"', ""), column)

    text = joined(columns)
    special = len(text) - len(text.translate(None, b'"\r\n' + delimiter.encode()))
    plain = special == len(columns) * len(columns[0])
    return text if plain else joined([quoted_where_needed(column) for column in columns])
