"""Read what has types of its own: data frames, Arrow tables, Parquet, lists of dicts."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, some
from rulegen.formats.raw import Raw, by_own_name, check_width
from rulegen.model.columns.column import Kind, as_text


def read(source: Any) -> Raw:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        # Column by column: one mixed column must not fail the frame, and the index is no column.
        names = [str(name) for name in source.columns]
        if index := [n for n in source.index.names if n is not None and n not in names]:
            note(f"The index {some(index)} is not a column. To use it, call reset_index().")
        return _raw("the table", names, [array(source.iloc[:, j]) for j in range(len(names))])
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        table = pa.table(source)
        return _raw("the table", table.column_names, table.columns)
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
    return _raw("the table", [str(key) for key in keys], columns, typed=False, rows=len(rows))


def read_parquet(data: bytes, name: str) -> Raw:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_width(file.metadata.num_columns, name)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise RulegenError(f"{name}: a damaged Parquet file ({error}). Write it again.") from None
    table = table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])
    return _raw(name, table.column_names, table.columns)


def of_columns(name: str, columns: Mapping[str, Any], unit: str = "row") -> Raw:
    return replace(
        _raw(name, list(columns), [array(cells) for cells in columns.values()]), unit=unit
    )


def array(cells: Any) -> Any:
    """One column; cells of mixed types become text."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([as_text(cell) for cell in cells], pa.string())


def _raw(name: str, names: list[str], columns: list[Any], typed: bool = True, rows: int = 0) -> Raw:
    check_width(len(names), name)
    declared: dict[str, Kind] = {
        text: "nominal"
        for text, column in zip(names, columns)
        if pa.types.is_dictionary(column.type)
    }
    originals = list(zip(names, columns))
    cells = {text: _plain(column) for text, column in by_own_name(originals).items()}
    lines = np.arange(len(columns[0]) if columns else rows) + 1
    orders = {
        text: _order(column)
        for text, column in originals
        if pa.types.is_dictionary(column.type) and column.type.ordered and len(column)
    }
    return Raw(name, cells, originals, lines, "row", typed, declared, orders)


def _order(column: Any) -> tuple[str, ...]:
    whole = column.unify_dictionaries().chunk(0) if isinstance(column, pa.ChunkedArray) else column
    return tuple(dict.fromkeys(map(as_text, _plain(whole.dictionary).to_pylist())))


def local_times(column: Any) -> tuple[Any, Any]:
    """Timestamps by their own clock, and its lead on UTC in seconds.

    Python finds the zone, since on Windows Arrow has no table of them.
    """
    utc = column.cast(pa.timestamp(column.type.unit))
    if not column.type.tz:
        return utc, None
    quarters = pc.floor_temporal(utc, 15, "minute")
    distinct = pc.unique(quarters)
    leads = [own and own.utcoffset() for own in distinct.cast(column.type).to_pylist()]
    lead = pa.array(leads, pa.duration("s")).take(pc.index_in(quarters, distinct))
    return pc.add(utc, lead), lead.cast(pa.int64())


def _plain(column: Any) -> Any:
    """One Arrow type for each kind, so that later steps need know no others."""
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    kind = column.type
    if pa.types.is_dictionary(kind):
        parts = [_plain(part.dictionary).take(part.indices) for part in column.chunks]
        return pa.chunked_array(
            [c for p in parts for c in p.chunks], parts[0].type if parts else pa.string()
        )
    if pa.types.is_timestamp(kind):
        return pc.floor_temporal(local_times(column)[0], unit="day").cast(pa.date32())
    if pa.types.is_date(kind):
        return column.cast(pa.date32())
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())  # the direct cast rounds twice
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return column.cast(pa.string())
    return pa.chunked_array([[as_text(cell) for cell in column.to_pylist()]], pa.string())
