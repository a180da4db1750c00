"""Read sources whose columns have types: data frames, Arrow tables, Parquet, lists of dicts."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats.raw import RawTable, check_width, uniquely_named
from rulegen.model.columns.column import Kind, as_text


def collected(source: Any) -> Any:
    """Run the query of a Polars LazyFrame and return its frame. Return other sources unchanged."""
    polars = sys.modules.get("polars")  # whoever has a LazyFrame has imported Polars already
    if polars is None or not isinstance(source, polars.LazyFrame):
        return source
    try:
        return source.collect()
    except (polars.exceptions.PolarsError, OSError) as error:
        raise RulegenError(f"Polars could not collect the LazyFrame: {error}") from error


def read(source: Any) -> RawTable:
    source = collected(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        # Column by column: one mixed column must not fail the frame, and the index is no column.
        names = [str(name) for name in source.columns]
        if index := [n for n in source.index.names if n is not None and n not in names]:
            note(f"The index {some(index)} is not a column. To use it, call reset_index().")
        return _table("the table", names, [array(source.iloc[:, j]) for j in range(len(names))])
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        table = pa.table(source)
        return _table("the table", table.column_names, table.columns)
    rows = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(row, Mapping) for row in rows):
        raise RulegenError(
            f"A {type(source).__name__} is not a table. Give a path, a data frame, an Arrow table "
            "or a list of dicts; a single row goes in a list."
        )
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if uneven := [key for key in keys if not all(key in row for row in rows)]:
        note(f"Some rows have no key {some(uneven)}, which counts as missing there.")
    columns = [array([row.get(key) for row in rows]) for key in keys]
    # Such rows often come from csv.DictReader, so their text may be numbers.
    return _table("the table", [str(key) for key in keys], columns, typed=False, rows=len(rows))


def read_parquet(data: bytes, name: str) -> RawTable:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_width(file.metadata.num_columns, name)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise RulegenError(f"{name}: a damaged Parquet file ({error}). Write it again.") from None
    table = table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])
    return _table(name, table.column_names, table.columns)


def of_columns(name: str, columns: Mapping[str, Any], unit: str = "row") -> RawTable:
    arrays = [array(cells) for cells in columns.values()]
    return replace(_table(name, list(columns), arrays), unit=unit)


def array(cells: Any) -> Any:
    """Convert cells to an Arrow array. Cells of mixed types become text."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([as_text(cell) for cell in cells], pa.string())


def _table(
    name: str, names: list[str], columns: list[Any], typed: bool = True, rows: int = 0
) -> RawTable:
    """Build a table of Arrow columns. A dictionary column is nominal, and keeps any order."""
    check_width(len(names), name)
    declared: dict[str, Kind] = {
        column_name: "nominal"
        for column_name, column in zip(names, columns)
        if pa.types.is_dictionary(column.type)
    }
    originals = list(zip(names, map(_with_plain_timestamps, columns)))
    cells = {
        column_name: _normalised(column)
        for column_name, column in uniquely_named(originals).items()
    }
    lines = np.arange(len(columns[0]) if columns else rows) + 1
    orders = {
        column_name: _category_order(column)
        for column_name, column in zip(names, columns)
        if pa.types.is_dictionary(column.type) and column.type.ordered and len(column)
    }
    return RawTable(name, cells, originals, lines, "row", typed, declared, orders)


def _with_plain_timestamps(column: Any) -> Any:
    """Decode a dictionary of timestamps, so that later steps find its hours and its zone."""
    if pa.types.is_dictionary(column.type) and pa.types.is_timestamp(column.type.value_type):
        return column.cast(column.type.value_type)
    return column


def in_zone(raw: RawTable, name: str, zone: str) -> RawTable:
    """If the column holds typed timestamps with another time zone, convert them to this one."""
    source = dict(raw.originals).get(name)
    if not zone or source is None or not pa.types.is_timestamp(source.type):
        return raw
    if source.type.tz in (None, zone):
        return raw
    times = source.cast(pa.timestamp(source.type.unit, zone))
    try:
        days = _normalised(times)
    except (ValueError, KeyError):
        raise RulegenError(
            f"The rules read {quoted(name)} in the time zone {quoted(zone)}, which is unknown"
            " here. Correct it in the rule file, or install the package tzdata."
        ) from None
    originals = [(key, times if key == name else cells) for key, cells in raw.originals]
    return replace(raw, cells=raw.cells | {name: days}, originals=originals)


def _category_order(column: Any) -> tuple[str, ...]:
    whole = column.unify_dictionaries().chunk(0) if isinstance(column, pa.ChunkedArray) else column
    return tuple(dict.fromkeys(map(as_text, _normalised(whole.dictionary).to_pylist())))


def map_distinct(cells: Any, convert: Callable[[Any], Any], arrow_type: Any) -> Any:
    """Apply a Python function to an Arrow column, calling it once for each distinct cell."""
    distinct = pc.unique(cells)
    converted = pa.array(map(convert, distinct.to_pylist()), arrow_type)
    return converted.take(pc.index_in(cells, distinct))


def local_times(column: Any) -> tuple[Any, Any]:
    """Return timestamps in local time, and their UTC offsets in seconds (None without a zone).

    Python looks up the zone, because on Windows Arrow has no time zone database.
    """
    utc = column.cast(pa.timestamp(column.type.unit))
    if not column.type.tz:
        return utc, None
    quarter_hours = pc.floor_temporal(utc, 15, "minute").cast(column.type)
    offsets = map_distinct(quarter_hours, lambda time: time and time.utcoffset(), pa.duration("s"))
    return pc.add(utc, offsets), offsets.cast(pa.int64())


def _normalised(column: Any) -> Any:
    """Cast a column to one of the few Arrow types that later steps handle."""
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    arrow_type = column.type
    if pa.types.is_dictionary(arrow_type):
        parts = [_normalised(part.dictionary).take(part.indices) for part in column.chunks]
        chunks = [chunk for part in parts for chunk in part.chunks]
        return pa.chunked_array(chunks, parts[0].type if parts else pa.string())
    if pa.types.is_timestamp(arrow_type):
        return pc.floor_temporal(local_times(column)[0], unit="day").cast(pa.date32())
    if pa.types.is_date(arrow_type):
        return column.cast(pa.date32())
    if pa.types.is_decimal(arrow_type):
        return column.cast(pa.string()).cast(pa.float64())  # the direct cast rounds twice
    if pa.types.is_floating(arrow_type):
        return column.cast(pa.float64())
    if pa.types.is_integer(arrow_type) or pa.types.is_boolean(arrow_type):
        return column
    if arrow_type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return column.cast(pa.string())
    return pa.chunked_array([[as_text(cell) for cell in column.to_pylist()]], pa.string())
