"""Write a table with its types, as Parquet or as a workbook."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.formats.output import as_texts

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
FORMATS = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
# Text whose type is beyond doubt. A leading zero or a 16th digit marks a code, which stays text.
TYPE_PATTERNS = {
    r"0|-?[1-9]\d{0,14}": pa.int64(),
    r"-?(0|[1-9]\d{0,14})(\.\d+)?": pa.float64(),
    r"(?i:true|false)": pa.bool_(),
    r"\d{4}-\d\d-\d\d": pa.date32(),
    r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?": pa.timestamp("us"),
}


def typed(texts: Any) -> Any:
    """Cast a text file's column to the first type that all its cells fit, if there is one."""
    cells = as_texts(texts)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    distinct = pc.unique(cells).drop_null()
    for form, arrow_type in TYPE_PATTERNS.items():
        if pc.all(pc.match_substring_regex(distinct, f"^(?:{form})$")).as_py():
            with suppress(pa.ArrowInvalid):
                return cells.cast(arrow_type)
    return cells


def as_parquet(names: Sequence[str], columns: Sequence[Any]) -> bytes:
    import pyarrow.parquet

    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(list(columns), list(names)), out)
    return out.getvalue()


def write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any = None) -> None:
    """Write one cell. Text never becomes a formula; what a sheet would round is written as text."""
    is_number = isinstance(cell, int | float | Decimal)
    if cell is None or cell == "" or (is_number and math.isnan(cell)):
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif is_number and math.isfinite(cell) and _fits_15_digits(cell):
        sheet.write_number(row, column, cell)
    elif isinstance(cell, time) or (isinstance(cell, date) and cell.isoformat() >= "1900-03"):
        sheet.write_datetime(row, column, cell, style)
    elif len(text := str(cell)) <= CELL_CHARACTERS:
        sheet.write_string(row, column, text)
    else:
        raise RulegenError(f"A sheet's cell cannot hold {quoted(text)}: it is too long. Use .csv.")


def _fits_15_digits(number: int | float | Decimal) -> bool:
    return isinstance(number, float) or Decimal(f"{float(number):.15g}") == number


def as_workbook(names: Sequence[str], columns: Sequence[Any]) -> bytes:
    import xlsxwriter

    if len(columns[0]) >= SHEET_ROWS or len(columns) > SHEET_COLUMNS:
        raise RulegenError(
            f"A sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, and there are"
            f" {len(columns[0]):,} of {len(columns):,}. Write .csv or .parquet."
        )
    # A sheet has no time zones, so timestamps that have one are written as text.
    has_zone = [getattr(column.type, "tz", None) for column in columns]
    columns = [as_texts(column) if zone else column for column, zone in zip(columns, has_zone)]
    table = pa.table(columns, list(names))
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True}) as book:
        sheet, bold, row = book.add_worksheet("Predictions"), book.add_format({"bold": True}), 0
        styles = {
            kind: book.add_format({"num_format": FORMATS[kind.__name__]})
            for kind in (date, datetime, time)
        }
        sheet.set_column(0, len(names) - 1, 18)
        sheet.freeze_panes(1, 0)
        for j, name in enumerate(names):
            sheet.write_string(0, j, name, bold)
        for batch in table.to_batches(10_000):
            for cells in zip(*(column.to_pylist() for column in batch.columns)):
                row += 1
                for j, cell in enumerate(cells):
                    kind = datetime if isinstance(cell, datetime) else type(cell)
                    write_cell(sheet, row, j, cell, styles.get(kind))
    return out.getvalue()
