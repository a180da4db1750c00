"""Write a table's cells as delimited text."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.cores import across_cores

ROWS = 20_000  # joined at a time


def header(names: Iterable[str], delimiter: str) -> bytes:
    return _lines([pa.array([name]) for name in names], delimiter)


def rows(columns: Sequence[Any], delimiter: str) -> list[bytes]:
    """PyArrow's own writer quotes every text cell, or none."""
    table = pa.table(list(map(_as_text, columns)), list(map(str, range(len(columns)))))

    def lines(batch: Any) -> bytes:
        return _lines([cells.fill_null("") for cells in batch.columns], delimiter)

    return across_cores(lines, filter(len, table.to_batches(ROWS)), ROWS * len(columns))


def _as_text(cells: Any) -> Any:
    """With every digit of a decimal, and a timestamp's time and zone."""
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+([Z+-]|$)", r"\1")
    if not pa.types.is_decimal(cells.type):  # Arrow writes a small one with an exponent
        with suppress(pa.ArrowException):
            return cells.cast(pa.string())
    form = "{:f}" if pa.types.is_decimal(cells.type) else "{}"
    return pa.array([c if c is None else form.format(c) for c in cells.to_pylist()], pa.string())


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
