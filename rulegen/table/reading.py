"""Infer the kinds of the selected columns, and encode them as features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from rulegen.cores import across_cores
from rulegen.errors import quoted, warn
from rulegen.formats.raw import RawTable, release_arrow_memory
from rulegen.interface import option_name
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.account import ColumnWarning, warn_of_column
from rulegen.table.cells import DistinctCells, UnreadableCell
from rulegen.table.constraints import with_order
from rulegen.table.features import Feature, encode
from rulegen.table.moments import as_dates_if_epoch, parse_iso_timestamps, with_hours
from rulegen.table.numbers import Numbers
from rulegen.table.plain import PlainNumbers, plain_columns
from rulegen.table.selection import ColumnSelection

# Short columns are read together, as the cores gain only from calls that handle many cells.
CELLS_IN_BATCH = 200_000


def scan_column(
    raw: RawTable, name: str, markers: Sequence[str]
) -> tuple[DistinctCells, Numbers | None]:
    """Find a column's distinct cells and, if they are text, which of them are numbers."""
    cells = DistinctCells.of(raw, name, markers)
    numbers = Numbers.of(cells) if cells.is_text else None
    release_arrow_memory(len(raw))
    return cells, numbers


def dots_as_missing(
    cells: DistinctCells, numbers: Numbers | None
) -> tuple[DistinctCells, Numbers | None]:
    """Treat "." among numbers as missing, which is how statistics packages write it."""
    if not numbers or numbers.fits.all() or not numbers.fits.any() or cells.raw.typed:
        return cells, numbers
    dots = cells.matches(r"^(\.+|…)$")
    if not (numbers.fits | dots).all():
        return cells, numbers
    problem = f"{cells.cite(dots)} among the numbers of {quoted(cells.name)} is read as missing."
    warn_of_column(ColumnWarning(cells.name, "dots read as missing", problem, ""))
    marked = replace(cells, markers=sorted({*cells.markers, *cells.texts.filter(dots).to_pylist()}))
    return marked, Numbers.of(marked)


def check_markers(raw: RawTable, chosen: ColumnSelection) -> None:
    """Note each marker of missing values that matches no cell, as it is probably mistyped."""
    read = [chosen.target, *chosen.features]
    for column, markers in chosen.missing.items():
        for marker in markers:
            names = [name for name in read if column in (None, name)]
            if not any(DistinctCells.of(raw, name).holds(marker) for name in names):
                where = raw.name if column is None else quoted(column)
                warn(
                    f"{option_name('missing', placeholder=quoted(marker))} matches no cell of"
                    f" {where}."
                )


def features(raw: RawTable, chosen: ColumnSelection, reading: ReadOptions) -> list[Feature]:
    """Read the selected columns. All are scanned first, since they share one decimal mark."""
    declared = raw.declared | chosen.kinds

    def may_be_plain(name: str) -> bool:
        is_special = chosen.markers(name) or reading.date_format
        return declared.get(name, "numeric") == "numeric" and not is_special

    def scan(name: str) -> tuple[DistinctCells, Numbers | None]:
        markers = chosen.markers(name)
        as_text = markers or raw.typed or declared.get(name, "date") != "date"
        return scan_column(raw if as_text else parse_iso_timestamps(raw, name), name, markers)

    def feature(name: str) -> Feature:
        use = chosen.uses.get(name, "input")
        if name in plain:
            encoded = plain[name].feature
            encoded = replace(encoded, column=replace(encoded.column, use=use))
        else:
            cells, column = pending.pop(name)  # so that its cells are freed once it is encoded
            encoded = encode(cells, replace(column, use=use))
            if column.kind == "date":
                encoded = _with_readable_hours(encoded, cells)
        if encoded.column.kind == "numeric" and name not in chosen.kinds:
            return as_dates_if_epoch(encoded)
        return with_order(encoded, chosen.orders)

    plain = _plain_in_batches(raw, list(filter(may_be_plain, chosen.features)))
    others = [name for name in chosen.features if name not in plain]
    scans = [
        scanned if declared.get(name) == "nominal" else dots_as_missing(*scanned)
        for name, scanned in zip(others, across_cores(scan, others, len(raw)))
    ]
    formats = chain(plain.values(), (numbers for _, numbers in scans))
    decimal = reading.decimal or kinds.decimal_mark(formats)
    pending = {}
    for cells, numbers in scans:
        column = kinds.infer(cells, numbers, declared.get(cells.name), decimal, reading.date_format)
        pending[cells.name] = cells, column
    del scans, formats
    return across_cores(feature, chosen.features, len(raw))


def _plain_in_batches(raw: RawTable, names: Sequence[str]) -> dict[str, PlainNumbers]:
    step = max(1, CELLS_IN_BATCH // max(len(raw), 1))
    batches = [names[start : start + step] for start in range(0, len(names), step)]
    results = across_cores(partial(plain_columns, raw), batches, step * len(raw))
    return {name: numbers for batch in results for name, numbers in batch.items()}


def _with_readable_hours(dates: Feature, cells: DistinctCells) -> Feature:
    try:
        return with_hours(dates, cells)
    except UnreadableCell as error:
        problem = f"{error.problem}. The hours of this column are not used."
        warn_of_column(ColumnWarning(cells.name, "unreadable times", problem, ""))
        return dates
